// Package watch holds the only loop that follows a deployment. It observes, reads the sources of
// evidence, and asks for the verdict. A release, a revert and a wait differ only in their goal.
package watch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

const (
	// pauseReminder is how long a pause that was dealt with may still show.
	pauseReminder = 15 * time.Second
	// A call gets one attempt, since the loop comes round anyway. For troubleLasts after an error it gets
	// attemptsInTrouble, or the several calls of one verdict might never get through together.
	attemptsInTrouble = 3
	troubleLasts      = time.Minute
	// failingReadPatience keeps a source that hangs from holding up the looks whose counts stand in for it.
	failingReadPatience = 5 * time.Second
)

// Source is one source of evidence on a release.
type Source interface {
	// Name is what a person calls it, and is unique within a release.
	Name() string
	// Due reports whether the source wants to be read at this look. It is read at the last look anyway.
	Due(evidence.Look) bool
	// Read gives an error if the evidence cannot be had just now. The watcher deals with that.
	Read(context.Context, evidence.Look) (verdict.Reading, error)
}

// Check is a source that a release reports as one of its checks.
type Check interface {
	Source
	Terms() verdict.Terms
}

// Observer looks at a deployment, within the given time from now.
type Observer func(ctx context.Context, within time.Duration) (controller.Snapshot, error)

// Log hears of what a watcher sees.
type Log interface {
	Progress(controller.Snapshot, []controller.Event)
	TaskFailed(text string)
	Note(text string)
	Warn(text string)
	// Unavailable tells of a source that the verdict now does without, and of what is lost with it.
	Unavailable(err error, loss string)
}

// Shared is what the watchers of one run share. They run one after another.
type Shared struct {
	Clients    *awsapi.Clients
	Controller controller.Controller
	Revisions  *revision.Store
	Events     *controller.Events
	Log        Log
	Budget     *Budget
}

// Watcher follows one deployment. It is not safe for concurrent use.
type Watcher struct {
	// Goal may be changed between two calls.
	Goal verdict.Goal
	// UntilRolledOut has Next return with no verdict, once View.OnlyUnaskedRemain holds.
	UntilRolledOut bool

	service  *Shared
	observe  Observer
	sources  []Source
	tasks    *evidence.Tasks
	evidence *verdict.Evidence
	pace     pacer
	view     View
	// pauses holds when each pause was last handed to the caller.
	pauses    map[string]time.Time
	lastError time.Time
	// nextNews is when a source will have more to say.
	nextNews time.Time
	// containersRead means that the tasks have been searched for dead containers.
	containersRead bool
}

// Subject is a deployment to follow.
type Subject struct {
	Observe Observer
	// Attached means that it began before we looked.
	Attached bool
	// Sources are those beyond the tasks.
	Sources []Source
	// Seen is what the run has seen so far. It must have a Service.
	Seen View
}

// WithEarlierFailures follows a rollback as a deployment that began before we looked, so that all its failed tasks count.
func (s Subject) WithEarlierFailures(seen View) Subject {
	return Subject{Attached: true, Seen: seen, Observe: func(ctx context.Context, within time.Duration) (controller.Snapshot, error) {
		snapshot, err := s.Observe(ctx, within)
		snapshot.Tasks.Since = time.Time{}
		return snapshot, err
	}}
}

// Watch starts the timeout, and makes no call yet.
func (s *Shared) Watch(subject Subject, goal verdict.Goal) *Watcher {
	w := &Watcher{
		Goal: goal, service: s, observe: subject.Observe, evidence: verdict.Begin(time.Now(), subject.Attached),
		pace: newPacer(s.Budget), view: subject.Seen.restart(), pauses: map[string]time.Time{},
	}
	w.tasks = evidence.NewTasks(s.Clients, subject.Seen.Service)
	w.sources = append([]Source{&stoppedTasks{watcher: w, tasks: w.tasks}, &taskHealth{watcher: w, tasks: w.tasks}}, subject.Sources...)
	w.Goal.Terms = map[string]verdict.Terms{}
	for _, source := range subject.Sources {
		w.Goal.Sources = append(w.Goal.Sources, source.Name())
		if check, ok := source.(Check); ok {
			w.Goal.Terms[source.Name()] = check.Terms()
		}
	}
	return w
}

// Seen gives what the looks have shown so far.
func (w *Watcher) Seen() View { return w.view }

// Next looks at once, and then until the deployment pauses or has its verdict. Its only error is
// that ctx has ended.
func (w *Watcher) Next(ctx context.Context) (verdict.Verdict, error) { return w.follow(ctx, 0) }

// During keeps judging the deployment while a step runs, and gives the step's error. If the release
// fails first, it ends the step's context and gives that verdict at once. The step's time does not
// count towards the timeout.
func (w *Watcher) During(ctx context.Context, step func(context.Context) error) (verdict.Verdict, error) {
	stepping, endStep := context.WithCancel(ctx)
	defer endStep()
	looking, stopLooking := context.WithCancel(ctx)
	defer stopLooking()
	began, ended := time.Now(), make(chan error, 1)
	go func() {
		ended <- step(stepping)
		stopLooking()
	}()

	w.Goal.Open = true
	v, err := w.follow(looking, w.interval())
	w.Goal.Open = false
	if err == nil {
		return v, nil
	}
	select {
	case err = <-ended:
		w.evidence.ExtendTimeout(time.Since(began))
		clear(w.pauses) // the caller has yet to answer the pause in which the step ran
		return verdict.Verdict{}, err
	case <-ctx.Done():
		return verdict.Verdict{}, ctx.Err()
	}
}

// Settle makes further looks cheap, for a release that is done and only waits for others.
func (w *Watcher) Settle() {
	if w.pace.settled {
		return
	}
	observe, changed := w.observe, false
	w.pace.settled = true
	w.observe = func(ctx context.Context, within time.Duration) (snapshot controller.Snapshot, err error) {
		if !changed {
			var same bool
			if snapshot, same, err = w.service.Controller.Recount(ctx, w.view.Snapshot, within); same || err != nil {
				return snapshot, err
			}
			within = 0
		}
		snapshot, err = observe(ctx, within)
		changed = err != nil || snapshot.Partial || snapshot.Phase == verdict.Unseen
		return snapshot, err
	}
}

func (w *Watcher) follow(ctx context.Context, wait time.Duration) (verdict.Verdict, error) {
	defer w.pace.join()()
	ctx, cancel := awsapi.UntilCutoff(ctx)
	defer cancel()
	ctx = w.service.Budget.Count(awsapi.Once(ctx))

	for errs := 0; ; {
		err := w.look(ctx, wait, errs)
		v := w.weigh(ctx, err == nil || w.evidence.Readings.Status(verdict.Service) != verdict.Unavailable)
		switch {
		case ctx.Err() != nil:
			return verdict.Verdict{}, ctx.Err()
		case w.isNews(v), w.UntilRolledOut && w.view.OnlyUnaskedRemain && !w.Goal.Open:
			w.nameDeadContainers(ctx, v)
			return v, nil
		case err != nil:
			errs++
			wait = w.pace.afterErrors(errs, err)
		case slices.Contains(v.Needs, verdict.Stages):
			errs, wait = 0, w.pace.toConfirm()
		default:
			errs, wait = 0, w.interval()
		}
	}
}

// look observes the deployment once. errs counts the looks in a row that have failed.
func (w *Watcher) look(ctx context.Context, within time.Duration, errs int) error {
	looking := ctx
	if errs != 1 { // the first error may be the start of throttling, which retries would only feed
		looking = w.withAttempts(ctx)
	}
	due := time.Now().Add(within)
	snapshot, err := w.observe(looking, within)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		w.add(unavailable(verdict.Service, err))
		return err
	}
	if snapshot.Phase != verdict.Unseen {
		events := w.service.Events.Fresh(snapshot.Service)
		snapshot.SaysStarted = slices.ContainsFunc(events, controller.Event.SaysStarted)
		snapshot.SaysTrouble = slices.ContainsFunc(events, controller.Event.SaysTrouble)
		if w.view = w.view.With(snapshot); due.Before(w.view.At) {
			w.view.At = due // an answer that was heard late is as old as its question
		}
		snapshot.Unplaced = snapshot.HasNoTask() && controller.SaysUnplaced(snapshot.Service, snapshot.Tasks.Created) && !w.tasks.AnyLaunched(ctx)
		w.service.Log.Progress(snapshot, events)
	}
	w.evidence.Observe(w.Goal, time.Now(), snapshot.Observation)
	if snapshot.StagesError != nil {
		w.add(unavailable(verdict.Stages, snapshot.StagesError))
	} else {
		w.add(verdict.Reading{Source: verdict.Stages, Status: verdict.Passing})
	}
	return snapshot.StagesError
}

// weigh reads the sources that are due, or that the verdict needs. While the service cannot be read, only a
// release that has arrived is still judged, and no count tells when to look for stopped tasks.
func (w *Watcher) weigh(ctx context.Context, observed bool) verdict.Verdict {
	v := verdict.Judge(w.Goal, w.evidence, time.Now())
	for _, source := range w.sources {
		if v.Ends() || (!observed && !w.evidence.Arrived()) || !w.evidence.Latest.Phase.InCharge() {
			break
		}
		if w.evidence.Readings.Final(source.Name()) {
			continue
		}
		look := evidence.Look{
			Snapshot: w.view.Snapshot, FirstTraffic: w.evidence.FirstTraffic(), Arrived: w.evidence.Arrived(),
			Now: w.evidence.AWSTime(time.Now()), Uptime: w.evidence.Uptime(time.Now()), Last: slices.Contains(v.Needs, source.Name()),
		}
		w.pace.needsHealth = slices.Contains(v.Needs, verdict.Health)
		if source.Due(look) || (!observed && source.Name() == verdict.Tasks) || (look.Last && slices.Contains(w.Goal.Sources, source.Name())) {
			w.read(ctx, source, look)
			w.warnIfFinal(source.Name())
			v = verdict.Judge(w.Goal, w.evidence, time.Now())
		}
	}
	if watch := w.evidence.Watch(w.Goal); w.evidence.Arrived() && !w.view.Arrived && watch > 0 && v.Kind == verdict.Wait {
		w.service.Log.Note("the new tasks serve; watching them for " + rollout.Duration(watch))
	}
	w.view.Arrived, w.view.Blind = w.evidence.Arrived(), w.evidence.Readings.Unavailable(verdict.Tasks)
	w.view.Checks, w.view.OnlyUnaskedRemain = w.evidence.Checks(w.Goal, v), w.evidence.OnlyUnaskedRemain(w.Goal, v)
	return v
}

// warnIfFinal does not keep a source's last word until the release is done.
func (w *Watcher) warnIfFinal(source string) {
	if w.evidence.Readings.Final(source) {
		for _, warning := range w.evidence.Readings.Warnings(source) {
			w.service.Log.Warn(warning)
		}
	}
}

func (w *Watcher) read(ctx context.Context, source Source, look evidence.Look) {
	name := source.Name()
	attempts := w.withAttempts(ctx)
	if _, optional := losses[name]; optional && w.evidence.Readings.Status(name) == verdict.Unavailable {
		var cancel context.CancelFunc
		attempts, cancel = context.WithTimeout(attempts, failingReadPatience)
		defer cancel()
	}
	reading, err := source.Read(attempts, look)
	if err == nil {
		reading.Source, reading.Interim = name, !look.Last
		if !reading.Next.IsZero() {
			w.nextNews = reading.Next
		}
		w.add(reading)
		return
	}
	if ctx.Err() != nil {
		return
	}
	w.pace.heed(err)
	w.add(unavailable(name, err))
	if loss, optional := losses[name]; optional && w.evidence.Readings.Unavailable(name) {
		w.service.Log.Unavailable(err, loss)
	}
}

func (w *Watcher) add(reading verdict.Reading) {
	if reading.Status == verdict.Unavailable && !reading.Refused {
		w.lastError = time.Now()
	}
	w.evidence.Add(w.Goal, time.Now(), reading)
}

func (w *Watcher) withAttempts(ctx context.Context) context.Context {
	if time.Since(w.lastError) < troubleLasts {
		return awsapi.WithAttempts(ctx, attemptsInTrouble)
	}
	return ctx
}

func unavailable(source string, err error) verdict.Reading {
	_, gone := errors.AsType[*awsapi.GoneError](err)
	_, unsigned := errors.AsType[*awsapi.CredentialsError](err)
	answered := gone || unsigned || awsapi.Code(err) != ""
	return verdict.Reading{
		Source: source, Status: verdict.Unavailable, Refused: answered && !awsapi.IsTransient(err), Gone: gone,
		Causes: []verdict.Cause{{Kind: verdict.Unreadable, Text: awsapi.Explain(err)}},
	}
}

func (w *Watcher) isNews(v verdict.Verdict) bool {
	if v.Kind != verdict.Pause {
		return v.Kind != verdict.Wait
	}
	id := w.view.Snapshot.Pause.ID
	if last, known := w.pauses[id]; known && time.Since(last) < pauseReminder {
		return false
	}
	w.pauses[id] = time.Now()
	return true
}
