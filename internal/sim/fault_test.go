package sim_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

func TestFaultsOnAWrite(t *testing.T) {
	for kind, want := range map[sim.FaultKind]struct {
		applied bool
		text    string
	}{
		sim.Throttle:              {false, "ThrottlingException"},
		sim.ServerError:           {false, "StatusCode: 500"},
		sim.ServerErrorAfterWrite: {true, "StatusCode: 500"},
		sim.Reset:                 {false, syscall.ECONNRESET.Error()},
		sim.LostReply:             {true, syscall.ECONNRESET.Error()},
		sim.Hang:                  {false, "deadline exceeded"},
		sim.HangAfterWrite:        {true, "deadline exceeded"},
		sim.ExpiredToken:          {false, "ExpiredTokenException"},
		sim.Denied:                {false, "not authorized to perform: ecs:UpdateService"},
	} {
		scenario(t, string(kind), plain, sim.ServiceSpec{}, func(w *world) {
			w.cloud.Inject(sim.Fault{Kind: kind, Op: "UpdateService"})
			var cancel context.CancelFunc
			w.ctx, cancel = context.WithTimeout(w.ctx, 10*time.Second)
			defer cancel()
			w.contains("the error", errOf(w.update(w.register(sim.Healthy))).Error(), want.text)
			w.equal("in flight, and logged as applied", []bool{w.web.Truth().InFlight, w.cloud.Calls()[0].Applied}, []bool{want.applied, want.applied})
		})
	}
}

// failures reads the service once a second, and marks each failed read with an x.
func (w *world) failures(reads int) (marks string) {
	for range reads {
		marks += map[bool]string{false: ".", true: "x"}[errOf(w.describe()) != nil]
		time.Sleep(time.Second)
	}
	return marks
}

func TestFaultsMatch(t *testing.T) {
	for want, fault := range map[string]sim.Fault{
		"x.x.x": {Every: 2},
		".x..x": {Skip: 1, Every: 3},
		"x.x..": {Every: 2, Count: 2},
		".xx..": {Skip: 1, Count: 2},
		"..xx.": {Op: "ecs:Describe*", From: 2 * time.Second, Until: 4 * time.Second},
		".....": {Op: "DescribeTasks"},
	} {
		scenario(t, want, plain, sim.ServiceSpec{}, func(w *world) {
			fault.Kind = sim.Throttle
			w.cloud.Inject(fault)
			w.equal("failures", w.failures(5), want)
		})
	}
	scenario(t, "expired credentials stay so until they are fetched anew", plain, sim.ServiceSpec{}, func(w *world) {
		static := ok(w.config.Credentials.Retrieve(w.ctx))
		stuck := ecs.NewFromConfig(w.config, func(o *ecs.Options) {
			o.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return static, nil })
		})
		w.cloud.Inject(sim.Fault{Kind: sim.ExpiredToken, Count: 1})
		for range 2 {
			w.refused(errOf(stuck.ListClusters(w.ctx, nil)), "ExpiredTokenException", "expired")
		}
		w.config.Credentials.(*aws.CredentialsCache).Invalidate()
		w.equal("with fresh ones", w.failures(1), ".")
	})
	scenario(t, "a stale read lacks the new deployment, for no longer than its lag", plain, sim.ServiceSpec{}, func(w *world) {
		w.roll(sim.Healthy)
		w.cloud.Inject(sim.Fault{Kind: sim.Stale, Skip: 1})
		shapes := []string{w.shape(), w.shape()}
		time.Sleep(6 * time.Second)
		w.equal("reads", append(shapes, w.shape()), []string{
			"web:2 PRIMARY IN_PROGRESS, web:1 ACTIVE COMPLETED", "web:1 PRIMARY COMPLETED", "web:2 PRIMARY IN_PROGRESS, web:1 ACTIVE COMPLETED",
		})
	})
	scenario(t, "a caller killed at a call has no effect from then on", plain, sim.ServiceSpec{}, func(w *world) {
		w.cloud.BeforeCall(func(c sim.Call) {
			if c.Write {
				w.cloud.Disconnect(c.Actor)
			}
		})
		w.equal("the write's error", errors.Is(errOf(w.update(w.register(sim.Healthy))), syscall.ECONNRESET), true)
		w.equal("later reads, and a deployment", []any{w.failures(1), w.web.Truth().InFlight}, []any{"x", false})
		w.equal("another caller", errOf(ecs.NewFromConfig(w.cloud.ConfigFor("second run")).ListClusters(w.ctx, nil)), nil)
	})
}

func TestLatencyAndRateLimits(t *testing.T) {
	scenario(t, "a call takes effect halfway", sim.Options{Latency: time.Second}, sim.ServiceSpec{}, func(w *world) {
		start := time.Now()
		w.service()
		w.equal("times", []time.Duration{w.cloud.Calls()[0].At.Sub(start), time.Since(start)}, []time.Duration{time.Second / 2, time.Second})
	})
	scenario(t, "UpdateService has a burst of 50, then 5 a second", sim.Options{RateLimits: true}, sim.ServiceSpec{}, func(w *world) {
		allowed := func() (n int) {
			for errOf(w.update(w.first)) == nil {
				n++
			}
			return n
		}
		burst := allowed()
		time.Sleep(time.Second)
		w.equal("calls allowed", []int{burst, allowed()}, []int{50, 5})
	})
	scenario(t, "FilterLogEvents is a read with a burst of 5, then 5 a second", sim.Options{RateLimits: true}, sim.ServiceSpec{}, func(w *world) {
		w.cloud.AddLogGroup("/ecs/web")
		logs, input := cloudwatchlogs.NewFromConfig(w.config), &cloudwatchlogs.FilterLogEventsInput{LogGroupName: aws.String("/ecs/web")}
		for range 2 {
			for range 5 {
				ok(logs.FilterLogEvents(w.ctx, input))
			}
			w.refused(errOf(logs.FilterLogEvents(w.ctx, input)), "ThrottlingException", "Rate exceeded")
			time.Sleep(time.Second)
		}
		w.equal("a write", w.cloud.Calls()[0].Write, false)
	})
}

func TestOverHTTP(t *testing.T) {
	w := newWorld(t, plain, sim.ServiceSpec{})
	server := httptest.NewServer(w.cloud)
	defer server.Close()
	w.ecs = ecs.NewFromConfig(w.config, func(o *ecs.Options) { o.BaseEndpoint, o.HTTPClient = &server.URL, server.Client() })

	w.cloud.Inject(sim.Fault{Kind: sim.Reset, Count: 1})
	w.equal("the first read fails", errOf(w.describe()) != nil, true)
	w.equal("the second", w.shape(), "web:1 PRIMARY COMPLETED")

	for want, headers := range map[string]map[string]string{
		"not rpc-v2-cbor":        {"Smithy-Protocol": "rpc-v2-cbor"},
		"this AWS service":       {"X-Amz-Target": "DynamoDB_20120810.GetItem"},
		"does not model ecs:Fly": {"X-Amz-Target": "AmazonEC2ContainerServiceV20141113.Fly"},
		"SerializationException": {"X-Amz-Target": "AmazonEC2ContainerServiceV20141113.ListTasks"},
	} {
		req := ok(http.NewRequestWithContext(w.ctx, http.MethodPost, server.URL, strings.NewReader("[")))
		req.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=key/20260101/us-east-1/ecs/aws4_request")
		for name, value := range headers {
			req.Header.Set(name, value)
		}
		res, err := server.Client().Do(req)
		if err != nil {
			t.Fatal(err)
		}
		w.equal("status", res.StatusCode, http.StatusBadRequest)
		w.contains("the reply", string(ok(io.ReadAll(res.Body))), want)
		res.Body.Close()
	}
}
