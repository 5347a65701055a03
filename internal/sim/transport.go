package sim

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// issuedKeyPrefix marks the access keys that can expire and be fetched anew.
const issuedKeyPrefix = "ASIASIM"

// Config returns an SDK configuration that reaches this simulator in memory, and nothing else.
func (s *Sim) Config() aws.Config { return s.ConfigFor(Client) }

// ConfigFor is Config for a caller with a name of its own in the call log and in [Truth].
func (s *Sim) ConfigFor(actor Actor) aws.Config {
	issue := func(context.Context) (aws.Credentials, error) {
		defer s.enter()()
		return aws.Credentials{AccessKeyID: s.door.issueKey(), SecretAccessKey: "simulated", SessionToken: "simulated"}, nil
	}
	return aws.Config{
		Region:       s.region,
		BaseEndpoint: aws.String("http://simulator.invalid"),
		HTTPClient:   connection{s, actor},
		Credentials:  aws.NewCredentialsCache(aws.CredentialsProviderFunc(issue)),
	}
}

func (door *frontDoor) issueKey() string { return issuedKeyPrefix + door.sim.random.letters(13) }

// Disconnect makes every later call by that actor fail without reaching AWS, as if its process
// had been killed.
func (s *Sim) Disconnect(actor Actor) {
	defer s.enter()()
	s.door.disconnected[actor] = true
}

type connection struct {
	sim   *Sim
	actor Actor
}

func (c connection) Do(req *http.Request) (*http.Response, error) {
	answer, err := c.sim.door.exchange(req, c.actor)
	if err != nil {
		return nil, &url.Error{Op: "Post", URL: req.URL.String(), Err: err}
	}
	return &http.Response{
		StatusCode: answer.status, Status: strconv.Itoa(answer.status) + " " + http.StatusText(answer.status),
		Header: answer.header, ContentLength: int64(len(answer.body)),
		Body: io.NopCloser(bytes.NewReader(answer.body)), Request: req,
	}, nil
}

// ServeHTTP answers one AWS API call. It accepts any credentials.
func (s *Sim) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	answer, err := s.door.exchange(req, Client)
	if err != nil {
		panic(http.ErrAbortHandler) // net/http's way to drop the connection
	}
	for name, values := range answer.header {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // the caller has gone
}

var errReset = &net.OpError{Op: "read", Net: "tcp", Err: os.NewSyscallError("read", syscall.ECONNRESET)}

// exchange carries a call there and back. An error means that no reply arrives.
func (door *frontDoor) exchange(req *http.Request, actor Actor) (reply, error) {
	ctx := req.Context()
	r, err := door.readRequest(req, actor)
	if err != nil {
		return reply{}, err
	}
	if err := sleep(ctx, door.latency/2); err != nil {
		return reply{}, err
	}
	before, after, err := door.admit(r)
	if err != nil {
		return reply{}, err
	}
	if before != nil {
		before(*r.Call)
	}
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	answer, err := door.answer(r)
	if after != nil {
		after(*r.Call)
	}
	if r.Fault == Hang || r.Fault == HangAfterWrite {
		// Without a deadline, the operating system gives up on the connection in the end.
		if err := sleep(ctx, 2*time.Hour); err != nil {
			return reply{}, err
		}
	}
	if err != nil {
		return reply{}, err
	}
	return answer, sleep(ctx, door.latency-door.latency/2)
}

// enter is Sim.enter for a caller that cannot be a function given to After.
func (door *frontDoor) enter() (leave func()) {
	s := door.sim
	s.mu.Lock()
	for s.inAfter {
		s.idle.Wait()
	}
	s.advance()
	return s.mu.Unlock
}

// admit logs the call and picks its fault.
func (door *frontDoor) admit(r *request) (before, after func(Call), err error) {
	defer door.enter()()
	if door.disconnected[r.Actor] {
		return nil, nil, errReset
	}
	door.calls = append(door.calls, r.Call)
	r.N, r.At = len(door.calls), door.sim.now
	fault := door.faultFor(r.Call)
	r.Fault = fault.Kind
	if fault.Kind == Stale {
		r.lag = fault.Lag
	}
	return door.beforeCall, door.afterCall, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

type request struct {
	*Call
	endpoint  *endpoint
	accessKey string
	lag       time.Duration
	// unreadable says why the call is in no protocol that the simulator speaks.
	unreadable string
}

func (door *frontDoor) readRequest(req *http.Request, actor Actor) (*request, error) {
	var body strings.Builder
	if req.Body != nil {
		defer req.Body.Close()
		if _, err := io.CopyBuffer(&body, io.LimitReader(req.Body, 4<<20), make([]byte, 512)); err != nil {
			return nil, err
		}
	}
	r := &request{Call: &Call{Actor: actor, Input: body.String()}}

	// Credential=KEY/DATE/REGION/SERVICE/aws4_request
	_, credential, _ := strings.Cut(req.Header.Get("Authorization"), "Credential=")
	if scope := strings.SplitN(credential, "/", 4); len(scope) == 4 {
		r.accessKey, r.Region = scope[0], scope[2]
	}

	prefix, op, isJSON := strings.Cut(req.Header.Get("X-Amz-Target"), ".")
	switch {
	case strings.Contains(credential, "/s3/aws4_request"):
		prefix = "s3"
		op, r.Input = readS3Request(req)
	case strings.HasPrefix(req.URL.Path, "/schedules"):
		prefix = "/schedules"
		op, r.Input = readSchedulerRequest(req, r.Input)
	case !isJSON:
		form, _ := url.ParseQuery(r.Input) // what cannot be parsed names no API, and is refused below
		prefix, op = form.Get("Version"), form.Get("Action")
	}
	r.endpoint, r.Op = door.endpoints[prefix], op
	switch {
	case req.Header.Get("Smithy-Protocol") != "":
		r.unreadable = "The simulator speaks JSON, not " + req.Header.Get("Smithy-Protocol") + "."
	case r.endpoint == nil:
		r.unreadable = "The simulator does not model this AWS service."
	default:
		r.Service, r.Write = r.endpoint.name, isWrite(op)
	}
	return r, nil
}

func isWrite(op string) bool {
	for _, verb := range []string{"Describe", "List", "Get", "BatchGet", "Filter", "Assume", "Simulate"} {
		if strings.HasPrefix(op, verb) {
			return false
		}
	}
	return true
}
