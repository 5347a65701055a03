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

// frontDoor is what every call passes through: the call log, faults, credentials and rate limits.
type frontDoor struct {
	sim       *Sim
	endpoints map[string]*endpoint
	latency   time.Duration

	calls                 []*Call
	beforeCall, afterCall func(Call)
	faults                []*armedFault
	disconnected          map[Actor]bool
	expiredKeys           map[string]bool
	buckets               map[string]*tokenBucket // nil without Options.RateLimits
	replies               map[string][]sighting
}

func newFrontDoor(s *Sim, opts Options) *frontDoor {
	door := &frontDoor{
		sim: s, endpoints: endpointsOf(s), latency: opts.Latency,
		disconnected: map[Actor]bool{}, expiredKeys: map[string]bool{}, replies: map[string][]sighting{},
	}
	if opts.RateLimits {
		door.buckets = map[string]*tokenBucket{}
	}
	return door
}

// endpoint is one AWS service as the wire sees it.
type endpoint struct {
	name   string
	query  bool // form-encoded requests and XML replies, not JSON
	invoke func(op, input string) (obj, error)
}

// endpointsOf keys the endpoints by the prefix of X-Amz-Target, by the query protocol's Version, or by a REST path.
func endpointsOf(s *Sim) map[string]*endpoint {
	return map[string]*endpoint{
		"AmazonEC2ContainerServiceV20141113":   newEndpoint(s.iam, "ecs", false, s.ecs.operations(), s.ecs.needs),
		"CodeDeploy_20141006":                  newEndpoint(s.iam, "codedeploy", false, s.codeDeploy.operations(), s.codeDeploy.needs),
		"secretsmanager":                       newEndpoint(s.iam, "secretsmanager", false, s.secretsManager.operations(), s.secretsManager.needs),
		"AmazonSSM":                            newEndpoint(s.iam, "ssm", false, s.ssm.operations(), s.ssm.needs),
		"AmazonEC2ContainerRegistry_V20150921": newEndpoint(s.iam, "ecr", false, s.ecr.operations(), s.ecr.needs),
		"Logs_20140328":                        newEndpoint(s.iam, "logs", false, s.logs.operations(), s.logs.needs),
		"AWSEvents":                            newEndpoint(s.iam, "events", false, s.eventBridge.operations(), s.eventBridge.needs),
		"/schedules":                           newEndpoint(s.iam, "scheduler", false, s.scheduler.operations(), s.scheduler.needs),
		"GraniteServiceVersion20100801":        newEndpoint(s.iam, "cloudwatch", false, s.cloudWatch.operations(), s.cloudWatch.needs),
		"s3":                                   newEndpoint(s.iam, "s3", false, s.s3.operations(), s.s3.needs),
		"2010-05-08":                           newEndpoint(s.iam, "iam", true, s.iam.operations(), s.iam.needs),
		"2010-05-15":                           newEndpoint(s.iam, "cloudformation", true, s.cloudFormation.operations(), s.cloudFormation.needs),
		"2011-06-15":                           newEndpoint(s.iam, "sts", true, s.sts.operations(), s.sts.needs),
		"2015-12-01":                           newEndpoint(s.iam, "elasticloadbalancing", true, s.elb.operations(), s.elb.needs),
	}
}

// operations are a service's calls. They share one input type, with the members of them all.
type operations[In any] map[string]func(*In) (obj, error)

// newEndpoint serves one AWS service. needs gives the permissions that a call requires.
func newEndpoint[In any](iam *iamAPI, name string, query bool, ops operations[In], needs func(op string, in *In) []need) *endpoint {
	return &endpoint{name: name, query: query, invoke: func(op, input string) (obj, error) {
		run, known := ops[op]
		if !known {
			return nil, refuse("UnknownOperationException", "The simulator does not model %s:%s.", name, op)
		}
		in := new(In)
		if err := decodeInput(input, in); err != nil {
			return nil, refuse("SerializationException", "%v", err)
		}
		if iam.policy != nil || len(iam.denied) > 0 {
			if err := iam.authorize(needs(op, in)); err != nil {
				return nil, err
			}
		}
		return run(in)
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
func (door *frontDoor) answer(r *request) (reply, error) {
	s := door.sim
	defer door.enter()()
	if r.Fault == Reset || r.Fault == Hang || door.disconnected[r.Actor] {
		return reply{}, errReset
	}
	s.caller = caller{request: r}
	if r.lag > 0 {
		s.caller.asOf = s.now.Add(-r.lag)
	}
	s.live = s.live || r.Write

	var result obj
	err := door.turnAway(r)
	if err == nil {
		result, err = r.endpoint.invoke(r.Op, r.Input)
	}
	r.Applied = err == nil
	switch r.Fault {
	case LostReply, HangAfterWrite:
		return reply{}, errReset
	case ServerErrorAfterWrite:
		err = errInternal
	default:
	}
	return door.encode(r, result, err), nil
}

var errInternal = &apiError{code: "InternalFailure", message: "An internal error occurred.", status: http.StatusInternalServerError}

// turnAway checks the protocol, credentials and rate limits.
func (door *frontDoor) turnAway(r *request) error {
	if r.Fault == ExpiredToken && strings.HasPrefix(r.accessKey, issuedKeyPrefix) {
		door.expiredKeys[r.accessKey] = true
	}
	switch {
	case r.unreadable != "":
		return refuse("UnknownOperationException", "%s", r.unreadable)
	case r.accessKey == "":
		return refuse("MissingAuthenticationTokenException", "Missing Authentication Token")
	case r.Fault == ExpiredToken || door.expiredKeys[r.accessKey]:
		return refuse("ExpiredTokenException", "The security token included in the request is expired")
	case r.Fault == Throttle || !door.takeToken(r.Call):
		return refuse("ThrottlingException", "Rate exceeded")
	case r.Fault == ServerError:
		return errInternal
	case r.Fault == Denied:
		return door.sim.iam.denial(need{action: r.Action(), resource: "*"})
	case r.Fault == Contended:
		return clientError("Too many concurrent attempts to create a new revision of the specified family.")
	default:
		return nil
	}
}

func (door *frontDoor) encode(r *request, result obj, err error) reply {
	s := door.sim
	answer := reply{status: http.StatusOK, header: http.Header{"X-Amzn-Requestid": {"sim-" + strconv.Itoa(r.N)}}}
	answer.header["Date"] = []string{s.now.UTC().Format(http.TimeFormat)}
	refusal, refused := errors.AsType[*apiError](err)
	if refused {
		answer.status, r.Error = refusal.status, refusal.code
	}

	if r.Service == "s3" {
		return encodeS3(r, answer, result, refusal)
	}
	if r.endpoint != nil && r.endpoint.query {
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
		door.replies[key] = sighted(door.replies[key], answer.body, s.now)
		answer.body = recall(door.replies[key], s.caller.asOf)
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
