package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/metrics"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/errorrate"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

// Traffic is what a service's users got in the last hour.
type Traffic struct {
	// Minutes is oldest first. It ends with the last that has settled, since a later one may lack its errors.
	Minutes []Minute `json:"minutes"`
	// Deployments has those that began in that hour.
	Deployments []Mark `json:"deployments"`

	counted []errorrate.Minute
	// changed is when the last deployment ended, if that was lately.
	changed time.Time
}

// Minute counts as errors the requests that got a 5xx, or no answer.
type Minute struct {
	Start     time.Time `json:"start"`
	Requests  int       `json:"requests"`
	Errors    int       `json:"errors"`
	LatencyMs float64   `json:"latencyMs"`
}

// Mark is the beginning of a deployment.
type Mark struct {
	Time     time.Time `json:"time"`
	Revision string    `json:"revision"`
}

// readSeries gives no series for a service whose requests nothing counts.
func (in *Inspector) readSeries(ctx context.Context, ctl controller.Controller, service *types.Service, reach time.Duration) (*metrics.Series, metrics.Groups, error) {
	groups, err := metrics.FindGroups(ctx, in.Clients, service, ctl.TargetGroups())
	if groups = groups.HTTP(); err != nil || len(groups) == 0 {
		return nil, nil, err
	}
	// A reader of its own spares a large cluster the batches that grow with each service.
	batch := metrics.NewTraffic(in.Clients).Read(ctx, metrics.Question{Groups: groups, Reach: reach})
	return batch.Series, groups, batch.Err
}

// lastHour gives nil if the service had no request that can be counted.
func (in *Inspector) lastHour(ctx context.Context, ctl controller.Controller, service *types.Service) (*Traffic, error) {
	series, groups, err := in.readSeries(ctx, ctl, service, traffic.Baseline)
	if series == nil {
		return nil, err
	}
	release := series.Fill(traffic.Timeline{Began: series.Now}, metrics.Sides{Groups: groups})
	if !slices.ContainsFunc(release.Minutes, func(m traffic.Minute) bool { return m.Old.Requests > 0 }) {
		return nil, nil
	}
	hour := &Traffic{Deployments: []Mark{}, counted: errorrate.Lately(release)}
	for i, m := range release.Minutes {
		if count := hour.counted[i].New; release.IsSettled(m) {
			hour.Minutes = append(hour.Minutes, Minute{m.Start.UTC(), count.Requests, count.Errors, float64(m.Old.Latency.Microseconds()) / 1000})
		}
	}
	if from := hour.Minutes[0].Start; changedSince(service, from) {
		found, _ := ctl.Records(ctx, records.Recent) // the charts are of use without their marks
		for _, record := range found {
			if hour.changed = record.Ended; !record.Time.Before(from) {
				hour.Deployments = append(hour.Deployments, Mark{record.Time, record.Revision})
			}
		}
	}
	return hour, nil
}

func changedSince(service *types.Service, from time.Time) bool {
	return slices.ContainsFunc(service.Deployments, func(d types.Deployment) bool { return aws.ToTime(d.UpdatedAt).After(from) }) ||
		slices.ContainsFunc(service.TaskSets, func(s types.TaskSet) bool { return aws.ToTime(s.UpdatedAt).After(from) })
}

// readTraffic begins to read a service's last hour. The function that it gives waits for that, and calls the
// service sick if its requests fail while its tasks look well.
func (in *Inspector) readTraffic(ctx context.Context, ctl controller.Controller, service *types.Service) func(*Status) {
	var hour *Traffic
	failure := make(chan error, 1)
	go func() {
		var err error
		hour, err = in.lastHour(awsapi.Optional(ctx), ctl, service)
		failure <- err
	}()
	return func(s *Status) {
		if err := <-failure; err != nil {
			s.warnf("failing requests would go unnoticed: %s", whyUnread(err))
		}
		if s.Traffic = hour; hour == nil || !slices.Contains([]State{Stable, Short, Keeping}, s.State) {
			return
		}
		if count, failing := errorrate.Failing(hour.counted, hour.changed); failing {
			s.State = Sick
			s.Diagnosis = &Diagnosis{Revision: s.Serving, Cause: "requests get a 5xx or no answer: " + count.String() + " in two recent minutes"}
		}
	}
}

func whyUnread(err error) string {
	if awsapi.IsDenied(err) {
		return awsapi.Action(err) + " is denied"
	}
	return awsapi.Explain(err)
}
