package simtest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cli"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

// Job is one run of the command line, as a process of its own would be.
type Job struct {
	Actor sim.Actor

	w                  *World
	interrupt, abandon func()
	done               chan struct{}
	ending             *Ending
}

// Run runs a line to its end. See Start.
func (w *World) Run(line string, surroundings ...func(*cli.Env)) *Ending {
	return w.Start(line, surroundings...).Wait()
}

// Start runs a line of words in the background. Those in front may be NAME=value, and two single
// quotes are an empty word. If the test fails, the job's output is logged.
func (w *World) Start(line string, surroundings ...func(*cli.Env)) *Job {
	w.jobs++
	ctx, interrupt := context.WithCancel(context.Background())
	abandon := make(chan struct{})
	j := &Job{
		w: w, Actor: sim.Actor(fmt.Sprint("job ", w.jobs)), done: make(chan struct{}),
		interrupt: interrupt, abandon: sync.OnceFunc(func() { close(abandon) }),
	}
	var stdout, stderr strings.Builder
	env := w.envFor(line)
	env.Stdout, env.Stderr = cmp.Or[io.Writer](env.Stdout, &stdout), cmp.Or[io.Writer](env.Stderr, &stderr)
	env.Abandon, env.AWS = abandon, cmp.Or(env.AWS, new(w.Cloud.ConfigFor(j.Actor)))
	for _, change := range surroundings {
		change(&env)
	}
	endless := time.AfterFunc(6*time.Hour, func() { j.Kill() })
	go func() {
		defer close(j.done)
		e := &Ending{w: w, name: "web", Line: line, Actor: j.Actor, Began: time.Now()}
		e.Code = cli.Run(ctx, env)
		w.Expect(endless.Stop(), "%s never ended", line)
		e.At, e.truths, e.Stdout, e.Stderr = time.Now(), w.truths(), stdout.String(), stderr.String()
		e.Truth = e.truths[e.name]
		// Without the clone, each job would keep an array as long as all the world's calls.
		e.Calls = slices.Clone(slices.DeleteFunc(w.Cloud.Calls(), func(c sim.Call) bool { return c.Actor != j.Actor }))
		j.ending = e
	}()
	w.Cleanup(func() {
		if e := j.Kill().Wait(); w.Failed() || *transcripts {
			w.Logf("%s\n$ ecsdeploy %s\n%.20000sexit %d after %s and %d calls", j.Actor, line, e.Stderr, e.Code, e.Took(), len(e.Calls))
		}
	})
	return j
}

func (w *World) envFor(line string) cli.Env {
	env := w.Env
	env.Args = strings.Fields(line)
	for len(env.Args) > 0 && strings.Contains(env.Args[0], "=") {
		env.Environ, env.Args = append(slices.Clip(env.Environ), env.Args[0]), env.Args[1:]
	}
	for i, arg := range env.Args {
		env.Args[i] = strings.ReplaceAll(arg, "''", "")
	}
	for pair := range slices.Chunk(w.Defaults, 2) {
		if !slices.Contains(env.Args, pair[0]) {
			env.Args = append(env.Args, pair...)
		}
	}
	return env
}

// Interrupt is the first signal.
func (j *Job) Interrupt() *Job {
	j.interrupt()
	return j
}

// Abandon is the second signal.
func (j *Job) Abandon() *Job {
	j.abandon()
	return j
}

// Kill is SIGKILL: nothing more of this job reaches AWS.
func (j *Job) Kill() *Job {
	j.w.Cloud.Disconnect(j.Actor)
	return j.Interrupt().Abandon()
}

// After lets time pass, or less of it if the job ends.
func (j *Job) After(d time.Duration) *Job {
	select {
	case <-time.After(d):
	case <-j.done:
	}
	return j
}

// AwaitCall returns while the job's next such call is on its way back, or once the job has ended.
// It needs a simulator with some latency, and takes the place of any AfterCall hook.
func (j *Job) AwaitCall(op string) *Job {
	called := make(chan struct{}, 1)
	j.w.Cloud.AfterCall(func(c sim.Call) {
		if c.Op == op && c.Actor == j.Actor {
			select {
			case called <- struct{}{}:
			default:
			}
		}
	})
	defer j.w.Cloud.AfterCall(nil)
	select {
	case <-called:
	case <-j.done:
	}
	return j
}

// AwaitStep returns once a shell step with this script runs. The job must not end first.
func (j *Job) AwaitStep(script string) *Job {
	j.w.Helper()
	for !j.w.shell.runs(script) {
		if !j.After(250 * time.Millisecond).Running() {
			j.w.Fatalf("%s ended before the step %q", j.Actor, script)
		}
	}
	return j
}

func (j *Job) Running() bool {
	select {
	case <-j.done:
		return false
	default:
		return true
	}
}

func (j *Job) Wait() *Ending {
	<-j.done
	return j.ending
}
