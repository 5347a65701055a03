package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

const (
	exitRunFailed = 125
	// stopGrace is the time to stop an interrupted task in, before a CI system kills us.
	stopGrace = 5 * time.Second
)

var servingFlag = &flag{name: "serving", usage: "run the revision that serves, whatever template the config has"}

func runCommand() *command {
	return &command{
		name: "run", args: "-- COMMAND [ARG...]", failure: exitRunFailed,
		summary: "run a one-off task with the service's network and launch settings",
		details: "With a template or --base it registers and runs the new revision; otherwise --revision, or the one\n" +
			"that serves. The container's log goes to standard output. It exits with the container's code, or\n" +
			"with 125 for any other failure. A signal stops the task.",
		examples: []string{
			"ecsdeploy run --cluster shop --service web -- bin/rake cache:clear",
			"ecsdeploy run --env prod --image shop/web:42 -- bin/migrate",
		},
		flags: slices.Concat(targetFlags, renderFlags,
			[]*flag{revisionFlag, servingFlag, timeoutFlag.with("stop the task after this long (default: no limit)")},
			groupFlags, buildFlags, commonFlags),
		run: runTask,
	}
}

type taskResult struct {
	Task     string `json:"task"`
	Revision string `json:"revision"`
	// ExitCode is null if the container gave none.
	ExitCode *int     `json:"exitCode"`
	Reason   string   `json:"reason,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// taskRun is one run of a one-off task.
type taskRun struct {
	in  *invocation
	job *step.Job
}

func runTask(ctx context.Context, in *invocation) error {
	var exit step.Exit
	job := &step.Job{Task: step.Task{Command: in.args}, Grace: stopGrace, Kind: "run"}
	clients, err := (&taskRun{in: in, job: job}).prepare(ctx)
	if err == nil {
		exit, err = job.Run(ctx, clients)
	}
	if in.wantsJSON() {
		result := taskResult{Task: exit.Task, Revision: job.Revision, ExitCode: exit.Code, Warnings: loggedWarnings(in, "")}
		if err != nil {
			result.Reason = awsapi.Explain(err)
		}
		_ = in.printJSON(result) // the exit code stays the container's, read or not
	}
	if err == nil || exit.Code == nil {
		return err
	}
	in.logError(err)
	if *exit.Code&0xff == 0 { // a Windows container's 256 would pass for success
		return exitCode(exitRunFailed)
	}
	return exitCode(*exit.Code)
}

// prepare fills the job in, and registers its revision if that is new.
func (t *taskRun) prepare(ctx context.Context) (*awsapi.Clients, error) {
	job := t.job
	if len(job.Command) == 0 {
		return nil, invalid.Errorf("give the command after --, as in: ecsdeploy run --service web -- bin/migrate")
	}
	s, err := t.in.service()
	if err = errors.Join(err, t.in.refuseDryRun()); err != nil {
		return nil, err
	}
	if t.in.text(timeoutFlag) != "" { // the config's is meant for rollouts
		job.Timeout = time.Duration(s.Timeout)
	}
	job.Container = s.Container
	request, err := t.request(s)
	if err != nil {
		return nil, err
	}
	deployer, err := t.in.deployer(ctx)
	if err != nil {
		return nil, err
	}
	t.in.log.Follow(s.Name)
	plan, err := planRevision(ctx, deployer, deploy.ForTask, request)
	if err != nil {
		return nil, err
	}
	if _, err := step.Container(plan.Definition, job.Container); err != nil {
		return nil, err
	}
	if err := pinSchedules(ctx, t.in, deployer, plan); err != nil {
		return nil, err
	}
	if err := deployer.Register(ctx, plan); err != nil {
		return nil, err
	}
	job.Cluster, job.Service, job.Revision, job.Definition = s.Cluster, s.Name, plan.Requested, plan.Definition
	job.Say = func(kind deploy.EventKind, message string) {
		if kind == deploy.EventLog && !t.in.wantsJSON() {
			printLogLine(ctx, t.in, message)
		} else {
			t.in.log.Event(deploy.Event{Cluster: plan.Cluster, Service: plan.Service, Kind: kind, Message: message})
		}
	}
	job.Say(job.Kind, "in account "+plan.Account+", region "+plan.Region+", cluster "+plan.Cluster+", as service "+plan.Service)
	return awsapi.New(deployer.Config()), nil
}

func (t *taskRun) request(s config.ServiceSettings) (deploy.Request, error) {
	request := deploy.Request{Target: t.in.target(s)}
	request.Commit, request.BuildURL = t.in.build()
	changes := slices.ContainsFunc([]*flag{templateFlag, baseFlag, revisionFlag, imageFlag, imageFromFlag, ssmPathFlag, setEnvFlag, setEnvFileFlag}, func(f *flag) bool { return t.in.text(f) != "" })
	switch {
	case t.in.on(servingFlag) && changes:
		return request, invalid.Errorf("--serving runs the revision that serves as it is, so it takes no flag that names or changes another")
	case t.in.on(servingFlag), !changes && s.Template == "" && s.Base == "" && s.Revision == "":
		request.Restart = true // which plans for the revision that serves
	case s.Revision != "":
		request.Revision = s.Revision
	default:
		request.Render = renderer{in: t.in, service: s, app: &t.job.Container, registers: true}.render
		return request, checkSource(t.in, s)
	}
	return request, nil
}

// printLogLine lets neither a closed output nor a stuck one keep a signal from stopping the task.
func printLogLine(ctx context.Context, in *invocation, line string) {
	if ctx.Err() != nil {
		return
	}
	written := make(chan struct{})
	go func() {
		defer close(written)
		_, _ = io.WriteString(in.env.Stdout, in.log.Clean(line)+"\n")
	}()
	select {
	case <-written:
	case <-ctx.Done():
	}
}
