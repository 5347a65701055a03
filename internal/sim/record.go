package sim

import (
	"slices"
	"time"
)

// record is the truth about one deployment.
type record struct {
	Deployment
	set *taskSet // nil until CodeDeploy has made it
}

func (v *Service) newRecord(id string, d *taskDefinition, by Actor) *record {
	r := &record{Deployment: Deployment{ID: id, State: InProgress, StartedBy: by, CreatedAt: v.sim.now}}
	if d != nil {
		r.TaskDefinition = d.arn
	}
	v.records = append(v.records, r)
	return r
}

func (r *record) stop(now time.Time, by Actor) {
	if r.StoppedAt.IsZero() {
		r.StoppedAt, r.StoppedBy = now, by
	}
}

// mark sets a milestone the first time that it is reached.
func mark(milestone *time.Time, now time.Time, reached bool) {
	if reached && milestone.IsZero() {
		*milestone = now
	}
}

// changed drops the service's cached description and brings its truth up to date.
func (v *Service) changed() {
	now := v.sim.now
	if v.view.cached != nil && v.sim.remembersReplies {
		v.view.past = sighted(v.view.past, v.view.cached, now)
	}
	v.view.cached = nil
	v.meter.noteFlow()

	serving, whole := v.serving()
	if last := len(v.timeline) - 1; last < 0 || v.timeline[last].Serving != serving || v.timeline[last].Whole != whole {
		v.timeline = append(v.timeline, Moment{now, serving, whole})
	}
	for _, r := range v.records {
		var share float64
		var n tally
		if r.set != nil {
			share, n = v.share(r.set), r.set.tally
		}
		relaunches := v.weighted && r.set != nil && r.set.wanted
		mark(&r.FirstTrafficAt, now, share > 0)
		mark(&r.ServingAt, now, share == 100 && n.healthy >= v.desired)
		mark(&r.RestoredAt, now, !r.StoppedAt.IsZero() && whole && share == 0 && n.active() == 0 && r.set != v.sets[0] && !relaunches)
	}
}

// share is a set's share of production traffic.
func (v *Service) share(set *taskSet) float64 {
	if v.weighted {
		return set.weight
	}
	ready := 0
	for _, other := range v.sets {
		ready += other.ready
	}
	if ready == 0 {
		return float64(100 * count(v.desired == 0 && set == v.sets[0]))
	}
	return 100 * float64(set.ready) / float64(ready)
}

func (v *Service) serving() (arn string, whole bool) {
	ready := 0
	for _, set := range v.sets {
		if v.share(set) == 0 {
			continue
		}
		if arn != "" && arn != set.definition.arn {
			return "", false
		}
		arn, ready = set.definition.arn, ready+set.ready
	}
	if arn == "" || ready == 0 && v.desired > 0 {
		return "", false
	}
	return arn, ready >= v.desired
}

func (v *Service) inFlight() bool {
	if v.group != nil {
		return v.group.active != nil
	}
	return v.latestDeployment() != nil && !v.latestDeployment().finished()
}

func (v *Service) paused() bool {
	if v.group != nil {
		return v.group.active != nil && v.group.active.status == "Ready"
	}
	return v.inFlight() && len(v.latestDeployment().awaitingHooks()) > 0
}

// Truth returns what the service really does now.
func (v *Service) Truth() Truth {
	defer v.sim.enter()()
	truth := Truth{
		Desired: v.desired, Target: v.sets[0].definition.arn, InFlight: v.inFlight(), Paused: v.paused(),
		Timeline: slices.Clone(v.timeline), Configuration: string(v.config.encoded),
		Deployments: mapped(v.records, func(r *record) Deployment {
			d := r.Deployment
			d.Failures = slices.Clone(d.Failures)
			return d
		}),
	}
	truth.Serving, truth.Whole = v.serving()

	newestFirst := slices.SortedFunc(slices.Values(v.sets), func(a, b *taskSet) int { return b.created.Compare(a.created) })
	for _, set := range newestFirst {
		d := set.definition
		i := slices.IndexFunc(truth.Revisions, func(r RevisionTruth) bool { return r.TaskDefinition == d.arn })
		if i < 0 {
			i = len(truth.Revisions)
			truth.Revisions = append(truth.Revisions, RevisionTruth{
				TaskDefinition: d.arn, Image: d.ContainerDefinitions[d.app()].Image, Behaviour: set.resolve()[d.app()].behaviour,
			})
		}
		r := &truth.Revisions[i]
		r.Traffic += v.share(set)
		r.Pending, r.Running, r.Healthy = r.Pending+set.pending, r.Running+set.running, r.Healthy+set.ready
		r.Stopping += len(set.tasks) - set.active()
		for _, t := range set.tasks {
			if digest := t.containers[d.app()].image.digest; !t.stopping && !slices.Contains(r.Digests, digest) {
				r.Digests = append(r.Digests, digest)
			}
		}
	}
	return truth
}
