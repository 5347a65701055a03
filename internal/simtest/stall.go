package simtest

import (
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cli"
)

// Stall is a time in which a job gets no processor, as on a starved machine. It sends nothing, and
// hears AWS's answers late. Unlike a call that hangs, a stalled call does not end at its deadline.
type Stall struct {
	// After counts from the job's start.
	After, For time.Duration
}

// Apply is a job's surrounding, for [World.Start].
func (s Stall) Apply(env *cli.Env) {
	config, from := *env.AWS, time.Now().Add(s.After)
	config.HTTPClient = stalledClient{config.HTTPClient, from, from.Add(s.For)}
	env.AWS = &config
}

type stalledClient struct {
	client      aws.HTTPClient
	from, until time.Time
}

func (c stalledClient) Do(request *http.Request) (*http.Response, error) {
	c.sitOut()
	defer c.sitOut()
	return c.client.Do(request)
}

func (c stalledClient) sitOut() {
	if !time.Now().Before(c.from) {
		time.Sleep(time.Until(c.until))
	}
}
