package sim

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// api is one AWS service.
type api struct {
	name   string
	query  bool // form-encoded requests and XML replies, not JSON
	invoke func(s *Sim, op, input string) (obj, error)
}

// apis are keyed by the prefix of X-Amz-Target, by the query protocol's Version, or by a REST path.
var apis = map[string]*api{
	"AmazonEC2ContainerServiceV20141113":   newAPI("ecs", false, ecsOperations, (*Sim).ecsNeeds),
	"CodeDeploy_20141006":                  newAPI("codedeploy", false, codeDeployOperations, (*Sim).codeDeployNeeds),
	"secretsmanager":                       newAPI("secretsmanager", false, secretsOperations, (*Sim).secretsNeeds),
	"AmazonSSM":                            newAPI("ssm", false, ssmOperations, (*Sim).ssmNeeds),
	"AmazonEC2ContainerRegistry_V20150921": newAPI("ecr", false, ecrOperations, (*Sim).ecrNeeds),
	"Logs_20140328":                        newAPI("logs", false, logsOperations, (*Sim).logsNeeds),
	"AWSEvents":                            newAPI("events", false, eventsOperations, (*Sim).eventsNeeds),
	"/schedules":                           newAPI("scheduler", false, schedulerOperations, (*Sim).schedulerNeeds),
	"GraniteServiceVersion20100801":        newAPI("cloudwatch", false, cloudWatchOperations, (*Sim).cloudWatchNeeds),
	"s3":                                   newAPI("s3", false, s3Operations, (*Sim).s3Needs),
	"2010-05-08":                           newAPI("iam", true, iamOperations, (*Sim).iamNeeds),
	"2010-05-15":                           newAPI("cloudformation", true, cloudFormationOperations, (*Sim).cloudFormationNeeds),
	"2011-06-15":                           newAPI("sts", true, stsOperations, (*Sim).stsNeeds),
	"2015-12-01":                           newAPI("elasticloadbalancing", true, elbOperations, (*Sim).elbNeeds),
}

// operations are a service's calls. They share one input type, with the members of them all.
type operations[In any] map[string]func(*Sim, *In) (obj, error)

func newAPI[In any](name string, query bool, ops operations[In], needs func(*Sim, string, *In) []need) *api {
	return &api{name: name, query: query, invoke: func(s *Sim, op, input string) (obj, error) {
		run, known := ops[op]
		if !known {
			return nil, refuse("UnknownOperationException", "The simulator does not model %s:%s.", name, op)
		}
		in := new(In)
		if err := decodeInput(input, in); err != nil {
			return nil, refuse("SerializationException", "%v", err)
		}
		if s.policy != nil || len(s.denied) > 0 {
			if err := s.authorize(needs(s, op, in)); err != nil {
				return nil, err
			}
		}
		return run(s, in)
	}}
}

func decodeInput(input string, into any) (err error) {
	if form, ok := into.(*url.Values); ok {
		*form, err = url.ParseQuery(input)
		return err
	}
	return json.Unmarshal([]byte(input), into)
}

// caller is the call being answered.
type caller struct {
	*request
	// asOf is the moment that a stale read shows. It is zero for any other call.
	asOf time.Time
}

// sees reports whether the caller's read can show something made at that time.
func (c caller) sees(created time.Time) bool { return c.asOf.IsZero() || created.Before(c.asOf) }

type reply struct {
	status int
	header http.Header
	body   []byte
}

// answer carries the call out. An error means that the connection breaks instead.
func (s *Sim) answer(r *request) (reply, error) {
	defer s.enterAsRequest()()
	if r.Fault == Reset || r.Fault == Hang || s.disconnected[r.Actor] {
		return reply{}, errReset
	}
	s.caller = caller{request: r}
	if r.lag > 0 {
		s.caller.asOf = s.now.Add(-r.lag)
	}
	s.live = s.live || r.Write

	var result obj
	err := s.turnAway(r)
	if err == nil {
		result, err = r.api.invoke(s, r.Op, r.Input)
	}
	r.Applied = err == nil
	switch r.Fault {
	case LostReply, HangAfterWrite:
		return reply{}, errReset
	case ServerErrorAfterWrite:
		err = errInternal
	default:
	}
	return s.encode(r, result, err), nil
}

var errInternal = &apiError{code: "InternalFailure", message: "An internal error occurred.", status: http.StatusInternalServerError}

// turnAway is AWS's front door: protocol, credentials and rate limits.
func (s *Sim) turnAway(r *request) error {
	if r.Fault == ExpiredToken && strings.HasPrefix(r.accessKey, issuedKeyPrefix) {
		s.expiredKeys[r.accessKey] = true
	}
	switch {
	case r.unreadable != "":
		return refuse("UnknownOperationException", "%s", r.unreadable)
	case r.accessKey == "":
		return refuse("MissingAuthenticationTokenException", "Missing Authentication Token")
	case r.Fault == ExpiredToken || s.expiredKeys[r.accessKey]:
		return refuse("ExpiredTokenException", "The security token included in the request is expired")
	case r.Fault == Throttle || !s.takeToken(r.Call):
		return refuse("ThrottlingException", "Rate exceeded")
	case r.Fault == ServerError:
		return errInternal
	case r.Fault == Denied:
		return s.denial(need{action: r.Action(), resource: "*"})
	case r.Fault == Contended:
		return clientError("Too many concurrent attempts to create a new revision of the specified family.")
	default:
		return nil
	}
}

func (s *Sim) encode(r *request, result obj, err error) reply {
	answer := reply{status: http.StatusOK, header: http.Header{"X-Amzn-Requestid": {"sim-" + strconv.Itoa(r.N)}}}
	answer.header["Date"] = []string{s.now.UTC().Format(http.TimeFormat)}
	refusal, refused := errors.AsType[*apiError](err)
	if refused {
		answer.status, r.Error = refusal.status, refusal.code
	}

	if r.Service == "s3" {
		return encodeS3(r, answer, result, refusal)
	}
	if r.api != nil && r.api.query {
		var body strings.Builder
		if refused {
			// The query protocol's codes are the same without their suffix.
			r.Error = strings.TrimSuffix(refusal.code, "Exception")
			writeXML(&body, "ErrorResponse", obj{"Error": obj{"Type": "Sender", "Code": r.Error, "Message": refusal.message}})
		} else {
			writeXML(&body, r.Op+"Response", obj{r.Op + "Result": result})
		}
		answer.header["Content-Type"], answer.body = []string{"text/xml"}, []byte(body.String())
		return answer
	}

	answer.header["Content-Type"] = []string{"application/x-amz-json-1.1"}
	if refused {
		answer.body = appendJSON(nil, obj{"__type": refusal.code, "message": refusal.message})
		return answer
	}
	answer.body = appendJSON(make([]byte, 0, 1024), result)
	if s.remembersReplies && !r.Write && r.Op != "DescribeServices" { // a service remembers its own
		key := r.Op + r.Input
		s.replies[key] = sighted(s.replies[key], answer.body, s.now)
		answer.body = recall(s.replies[key], s.caller.asOf)
	}
	return answer
}

// sighting is a state that a read showed, and the last moment at which it is known to have held.
type sighting struct {
	body  raw
	until time.Time
}

func sighted(past []sighting, body raw, now time.Time) []sighting {
	const kept = 16
	return append(past[max(len(past)-kept, 0):], sighting{body, now})
}

// recall returns the oldest state that still held at asOf, and the newest if that is zero.
func recall(past []sighting, asOf time.Time) raw {
	for _, seen := range past {
		if !asOf.IsZero() && !seen.until.Before(asOf) {
			return seen.body
		}
	}
	return past[len(past)-1].body
}
