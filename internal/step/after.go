package step

import (
	"cmp"
	"context"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
)

// Finish runs the after steps that are due, each service's and then the whole release's. A failure is worth a
// step even when a signal caused it, so only a further signal ends them. abandon is closed at the second.
func (s *Series) Finish(ctx context.Context, abandon <-chan struct{}, result deploy.SetResult, pauses bool) Result {
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	select {
	case <-abandon:
		cancel()
	default:
	}
	go func() {
		select {
		case <-abandon:
			cancel()
		case <-ctx.Done():
		}
	}()
	if result.Verb.Changes() && result.Outcome != deploy.Invalid {
		s.after(ctx, result, pauses)
	}
	return Result{SetResult: result, Steps: append([]Record{}, s.records...)}
}

func (s *Series) after(ctx context.Context, result deploy.SetResult, pauses bool) {
	all := s.factsOfAll(result.Releases)
	for i, service := range result.Services {
		all[i].Serving = service.Serving
	}
	var services sync.WaitGroup
	for i, service := range s.Services {
		own := result.Services[i]
		services.Go(func() {
			ending := ending{result.Verb.News(own.Outcome, pauses), own.Outcome, own.Reason}
			s.runAfter(ctx, service.After, ending, func(Step) Facts { return all[i] })
		})
	}
	services.Wait()
	s.runAfter(ctx, s.After, ending{result.News, result.Outcome, result.Reason}, func(one Step) Facts { return s.factsFor(one, all) })
}

// ending is how a service or a whole release has ended.
type ending struct {
	news    deploy.News
	outcome deploy.Outcome
	reason  string
}

func (s *Series) runAfter(ctx context.Context, steps []Step, end ending, factsFor func(Step) Facts) {
	if end.news == plain.NewsFailure && end.outcome == deploy.Released { // an abort that worked
		end.outcome, end.reason = deploy.Reverted, cmp.Or(end.reason, "aborted")
	}
	for _, one := range steps {
		if !end.news.IsDue(string(cmp.Or(one.When, Success))) || ctx.Err() != nil {
			continue
		}
		facts := factsFor(one)
		facts.Outcome, facts.Reason = end.outcome, end.reason
		if one.Task != nil && facts.Serving != facts.Requested && end.outcome != deploy.Started {
			// The revision that failed, or the one that was left, is not to be run again.
			facts.Requested, facts.Definition = facts.Serving, nil
		}
		if err := s.runAll(ctx, After, []Step{one}, func(Step) Facts { return facts }); err != nil {
			s.Runner.OnEvent(deploy.Event{Cluster: facts.Cluster, Service: facts.Service, Kind: deploy.EventWarning, Message: err.Error()})
		}
	}
}
