package step

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// ServiceSteps is the steps and monitors of one service.
type ServiceSteps struct {
	// Name is the service's, and no ARN.
	Name string
	Lists
	Monitors []Monitor
	// AppContainer names the default container of task steps, if that is known. It is asked after rendering.
	AppContainer func() string
}

// Series is all the steps of one command. It hands them to a deploy.Set as plain functions, and keeps their records.
type Series struct {
	// Lists run once for the whole release.
	Lists
	Services []ServiceSteps
	// Facts holds those that are known from the start.
	Facts  Facts
	Runner *Runner

	// narrowed means that Select has left services out.
	narrowed bool

	mu      sync.Mutex
	records []Record
}

// Result is how a command ended, with the steps that ran. It has the shape of the JSON output.
type Result struct {
	deploy.SetResult
	Steps []Record `json:"steps"`
}

// Check refuses a step of the whole release that does not say which service it means.
func (s *Series) Check() error {
	listing := strings.Join(s.names(), ", ")
	for _, one := range s.all() {
		switch {
		case one.Service != "" && s.place(one.Service) < 0:
			return invalid.Errorf("step %q names the service %q, which is not one of %s", one.Label(), one.Service, listing)
		case one.Service == "" && one.Task != nil && len(s.Services) > 1:
			return invalid.Errorf("step %q needs a `service`, whose revision and network it uses: one of %s", one.Label(), listing)
		}
	}
	return nil
}

// Select keeps the named services in that order, and says which steps of the whole release it leaves out.
func (s *Series) Select(names []string) (omitted []string) {
	var kept []ServiceSteps
	for _, name := range names {
		kept = append(kept, s.Services[s.place(name)])
	}
	s.narrowed, s.Services = len(kept) < len(s.Services), kept
	for phase, steps := range s.phases() {
		*steps = slices.DeleteFunc(*steps, func(one Step) bool {
			left := one.Service != "" && s.place(one.Service) < 0
			if left {
				omitted = append(omitted, fmt.Sprintf("%s step %q is left out, since %s is not selected", phase, one.Label(), one.Service))
			}
			return left
		})
	}
	return omitted
}

func (l *Lists) phases() iter.Seq2[Phase, *[]Step] {
	return func(yield func(Phase, *[]Step) bool) {
		_ = yield(Before, &l.Before) && yield(Verify, &l.Verify) && yield(After, &l.After)
	}
}

func (l Lists) all() []Step { return slices.Concat(l.Before, l.Verify, l.After) }

func (s *Series) names() (names []string) {
	for _, service := range s.Services {
		names = append(names, service.Name)
	}
	return names
}

func (s *Series) place(name string) int {
	return slices.IndexFunc(s.Services, func(service ServiceSteps) bool { return service.Name == name })
}

// Hand gives a set, whose services are in the order of the series', the steps that come before its result.
func (s *Series) Hand(set *deploy.Set) {
	s.Facts.Services = s.names()
	whole := func(phase Phase, steps []Step) func(context.Context, []deploy.Release) error {
		if len(steps) == 0 {
			return nil
		}
		return func(ctx context.Context, releases []deploy.Release) error {
			return s.runAll(ctx, phase, steps, func(one Step) Facts { return s.factsFor(one, s.factsOfAll(releases)) })
		}
	}
	set.Before, set.Verify = whole(Before, s.Before), whole(Verify, s.Verify)
	for i, service := range s.Services {
		own := func(phase Phase, steps []Step) func(context.Context, deploy.Release) error {
			if len(steps) == 0 {
				return nil
			}
			return func(ctx context.Context, release deploy.Release) error {
				return s.runAll(ctx, phase, steps, func(Step) Facts { return s.factsOf(release) })
			}
		}
		alone := len(s.Services) == 1 && !s.narrowed
		if slices.ContainsFunc(s.Verify, func(one Step) bool { return alone || one.Service == service.Name }) {
			set.Verified = append(set.Verified, service.Name)
		}
		request := &set.Services[i]
		request.Before, request.Verify = own(Before, service.Before), own(Verify, service.Verify)
		for _, m := range service.Monitors {
			request.Monitors = append(request.Monitors, s.monitor(m))
		}
	}
}

func (s *Series) monitor(m Monitor) deploy.Monitor {
	return deploy.Monitor{Name: m.Label(), Every: m.Every, Failures: m.Failures, Run: func(ctx context.Context, release deploy.Release, traffic float64) error {
		facts := s.factsOf(release)
		facts.Traffic = strconv.FormatFloat(traffic, 'f', -1, 64)
		return s.Runner.RunMonitor(ctx, m, facts)
	}}
}

// runAll runs steps until one fails.
func (s *Series) runAll(ctx context.Context, phase Phase, steps []Step, facts func(Step) Facts) error {
	for _, one := range steps {
		record, err := s.Runner.Run(ctx, phase, one, facts(one))
		s.mu.Lock()
		s.records = append(s.records, record)
		s.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Series) factsOf(release deploy.Release) Facts {
	facts := s.Facts
	facts.Release = release
	if i := s.place(release.Service); i >= 0 {
		facts.AppContainer = s.Services[i].AppContainer()
	}
	if release.Definition != nil {
		facts.Image = AppImage(release.Definition, facts.AppContainer)
	}
	return facts
}

func (s *Series) factsOfAll(releases []deploy.Release) (all []Facts) {
	for _, release := range releases {
		all = append(all, s.factsOf(release))
	}
	return all
}

// factsFor gives a step of the whole release the facts of the service that it names, or else those that all share.
func (s *Series) factsFor(one Step, all []Facts) Facts {
	if i := s.place(one.Service); i >= 0 {
		return all[i]
	}
	shared := all[0]
	for _, facts := range all[1:] {
		for field, value := range map[*string]string{
			&shared.Cluster: facts.Cluster, &shared.Service: facts.Service, &shared.DeploymentID: facts.DeploymentID, &shared.Previous: facts.Previous,
			&shared.Requested: facts.Requested, &shared.Serving: facts.Serving, &shared.Image: facts.Image,
		} {
			if *field != value {
				*field = ""
			}
		}
	}
	if shared.Requested == "" {
		shared.Definition = nil
	}
	return shared
}

// CheckTasks finds a task step that could not run, while that still costs nothing, and refuses the plan for it.
// Its doubts become the plans' warnings. The error is that of a step with a bad template, or no container to run in.
func (s *Series) CheckTasks(ctx context.Context, plan *deploy.SetPlan) error {
	tasks, errs := make([][]deploy.StepTask, len(plan.Services)), make([]error, len(plan.Services))
	anyStarts := slices.ContainsFunc(plan.Services, starts)
	var resolving sync.WaitGroup
	for i, one := range plan.Services {
		resolving.Go(func() { tasks[i], errs[i] = s.tasksOf(ctx, s.Services[i], one, anyStarts) })
	}
	resolving.Wait()
	plan.Refuse(cmp.Or(errs...))
	plan.CheckTasks(ctx, slices.Concat(tasks...))
	return cmp.Or(errs...)
}

func starts(plan *deploy.Plan) bool { return !plan.Unchanged && !plan.Attaches }

// tasksOf gives the tasks whose definitions the service's own checks do not cover. A step of a release that
// starts nothing is left out, since a refusal would only leave a rollout in flight unwatched.
func (s *Series) tasksOf(ctx context.Context, service ServiceSteps, plan *deploy.Plan, anyStarts bool) (tasks []deploy.StepTask, _ error) {
	top := slices.DeleteFunc(s.all(), func(one Step) bool { return cmp.Or(one.Service, service.Name) != service.Name })
	for i, one := range slices.Concat(top, service.all()) {
		if one.Task == nil {
			continue
		}
		name := fmt.Sprintf("step %q", one.Label())
		def, _, err := one.Task.Resolve(ctx, service.Name, plan.Definition, service.AppContainer())
		if err != nil {
			return tasks, fmt.Errorf("%s: %w", name, err)
		}
		if doubt := one.Task.Doubt(def); doubt != "" {
			plan.Warnings = append(plan.Warnings, name+": "+doubt)
		}
		if slices.ContainsFunc(slices.Concat(s.After, service.After), func(last Step) bool { return last.Task == one.Task }) {
			continue // an after step cannot change the outcome, so it cannot refuse the release
		}
		if starts(plan) && one.Task.Template != nil || !starts(plan) && anyStarts && i < len(top) {
			tasks = append(tasks, deploy.StepTask{Plan: plan, Step: name, Definition: def})
		}
	}
	return tasks, nil
}

// Actions gives one phase's steps in words, in the order in which they run.
func (s *Series) Actions(phase Phase) []string {
	describe := func(lists Lists, owner string) (actions []string) {
		for _, one := range map[Phase][]Step{Before: lists.Before, Verify: lists.Verify, After: lists.After}[phase] {
			when := map[When]string{Always: ", whatever the outcome", Failure: ", on failure"}[one.When]
			actions = append(actions, fmt.Sprintf("%s%s: run %s%s", phase, owner, one.Label(), when))
		}
		return actions
	}
	var own []string
	for _, service := range s.Services {
		own = append(own, describe(service.Lists, " "+service.Name)...)
	}
	if phase == Before {
		return append(describe(s.Lists, ""), own...)
	}
	return append(own, describe(s.Lists, "")...)
}
