package sim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
)

// Object is an object of S3.
type Object struct {
	Bucket, Key, Body string
	// Region is the bucket's, and the simulator's own if empty.
	Region string
}

// PutObject stores an object, and makes its bucket if need be.
func (s *Sim) PutObject(object Object) {
	defer s.enter()()
	if s.s3.buckets[object.Bucket] == nil {
		s.s3.buckets[object.Bucket] = &objectBucket{region: cmp.Or(object.Region, s.region), bodies: map[string]string{}}
	}
	s.s3.buckets[object.Bucket].bodies[object.Key] = object.Body
}

type objectBucket struct {
	region string
	bodies map[string]string
}

type s3Input struct{ Bucket, Key string }

// s3API is S3.
type s3API struct {
	sim     *Sim
	buckets map[string]*objectBucket
}

func (api *s3API) operations() operations[s3Input] {
	return operations[s3Input]{"GetObject": api.getObject}
}

// readS3Request reads a request that names its bucket in the path.
func readS3Request(req *http.Request) (op, input string) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(req.URL.Path, "/"), "/")
	return req.URL.Query().Get("x-id"), string(must(json.Marshal(s3Input{bucket, key})))
}

func (api *s3API) getObject(in *s3Input) (obj, error) {
	bucket := api.buckets[in.Bucket]
	switch {
	case bucket == nil:
		return nil, &apiError{code: "NoSuchBucket", message: "The specified bucket does not exist", status: http.StatusNotFound}
	case bucket.region != api.sim.caller.Region:
		return obj{"region": bucket.region}, &apiError{code: "PermanentRedirect", status: http.StatusMovedPermanently,
			message: "The bucket you are attempting to access must be addressed using the specified endpoint."}
	}
	if body, found := bucket.bodies[in.Key]; found {
		return obj{"body": body}, nil
	}
	// Only a caller that may list the bucket is told that a key is missing.
	if err := api.sim.iam.authorize(on("s3:ListBucket", nil, "arn:aws:s3:::"+in.Bucket)); err != nil {
		return nil, err
	}
	return nil, &apiError{code: "NoSuchKey", message: "The specified key does not exist.", status: http.StatusNotFound}
}

func (api *s3API) needs(op string, in *s3Input) []need {
	return on("s3:"+op, nil, "arn:aws:s3:::"+in.Bucket+"/"+in.Key)
}

// encodeS3 answers with the object itself, or with a refusal in S3's own words.
func encodeS3(r *request, answer reply, result obj, refusal *apiError) reply {
	if region, moved := result["region"].(string); moved {
		answer.header["X-Amz-Bucket-Region"] = []string{region}
	}
	if refusal == nil {
		answer.body = []byte(result["body"].(string))
		return answer
	}
	switch r.Error = strings.TrimSuffix(refusal.code, "Exception"); r.Error {
	case "AccessDenied":
		answer.status = http.StatusForbidden
	case "Throttling":
		r.Error, answer.status = "SlowDown", http.StatusServiceUnavailable
	}
	var body strings.Builder
	writeXML(&body, "Error", obj{"Code": r.Error, "Message": refusal.message})
	answer.header["Content-Type"], answer.body = []string{"application/xml"}, []byte(body.String())
	return answer
}
