//go:build unix

package pipelines

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/e2e/internal/process"
)

const commit = "0123456789abcdef0123456789abcdef01234567"

func deployWorkflow(t *testing.T, tag string) (deploy, status map[string]string) {
	uses := workflowInputs(t, "deploy.yml", map[string]string{"vars.IMAGE_REPOSITORY": "shop/web", "github.sha": tag})
	return uses[0], uses[1]
}

func TestWorkflowsDeployAndRollBack(t *testing.T) {
	t.Parallel()
	shell := process.Sandbox(t, "ecsdeploy")
	before := shell.Current(t, "web")
	deploy, status := deployWorkflow(t, commit)

	job := startAction(t, shell, deploy)
	job.Wait(t).Expect(t, 0)

	released := shell.Current(t, "web")
	process.Equal(t, "image", released.Image, "shop/web:"+commit)
	process.Equal(t, "commit", released.Tags["ecsdeploy:commit"], commit)
	process.Contains(t, released.Tags["ecsdeploy:build"], "https://github.com/shop/web/actions/runs/7")
	process.Equal(t, "outputs", job.outputs(t), map[string]string{
		"outcome": "released", "revision": released.ARN, "serving": released.ARN, "deployment": *shell.Service(t, "web").Deployments[0].Id,
		"images": `{"web":{"app":"shop/web:` + commit + `@sha256:26de048f059bc2c7f18040451d6177aebf3a589a7932853d6d2190646280d756"}}`,
	})
	process.Contains(t, startAction(t, shell, status).Wait(t).Expect(t, 0).Stdout, filepath.Base(released.ARN))

	shell.Dir = t.TempDir() // the rollback has no checkout
	for _, run := range []struct{ dryRun, want string }{{"true", released.ARN}, {"false", before.ARN}} {
		rollback := workflowInputs(t, "rollback.yml", map[string]string{
			"inputs.dry-run": run.dryRun, "inputs.hold": "true", "inputs.whole-release": "true", "inputs.reason": "checkout fails",
		})[0]
		startAction(t, shell, rollback).Wait(t).Expect(t, 0)
		process.Equal(t, "the revision after dry-run: "+run.dryRun, shell.Current(t, "web").ARN, run.want)
	}
	process.Contains(t, startAction(t, shell, status).Wait(t).Expect(t, 0).Stdout, "checkout fails")
}

func TestFailedReleaseFailsTheStepAndSaysWhy(t *testing.T) {
	t.Parallel()
	shell := process.Sandbox(t, "ecsdeploy")
	before := shell.Current(t, "web")
	deploy, _ := deployWorkflow(t, "crash")

	job := startAction(t, shell, deploy)
	result := job.Wait(t).Expect(t, 3)

	process.Equal(t, "outcome", job.outputs(t)["outcome"], "reverted")
	process.Equal(t, "serving", job.outputs(t)["serving"], before.ARN)
	process.Equal(t, "revision", shell.Current(t, "web").ARN, before.ARN)
	process.Contains(t, result.Stdout+result.Stderr, "::error")
	process.Contains(t, job.file(t, "summary"), "exited with code 1")
}

func TestCancelledJobReverts(t *testing.T) {
	t.Parallel()
	shell := process.Sandbox(t, "ecsdeploy")
	before := shell.Current(t, "web")
	deploy, _ := deployWorkflow(t, "unplaceable") // never ends by itself

	job := startAction(t, shell, deploy)
	job.Await(t, rollingOut)
	if err := job.Cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}

	job.Wait(t).Expect(t, 3)
	process.Equal(t, "outcome", job.outputs(t)["outcome"], "reverted")
	process.Equal(t, "revision", shell.Current(t, "web").ARN, before.ARN)
}

func TestCancelledJobThatGotNoSignalIsAborted(t *testing.T) {
	t.Parallel()
	shell := process.Sandbox(t, "ecsdeploy")
	before := shell.Current(t, "web")
	uses := workflowInputs(t, "deploy.yml", map[string]string{"vars.IMAGE_REPOSITORY": "shop/web", "github.sha": "unplaceable"})

	job := startAction(t, shell, uses[0])
	job.Await(t, rollingOut)
	startAction(t, shell, uses[len(uses)-1]).Wait(t).Expect(t, 0)

	process.Equal(t, "revision", shell.Current(t, "web").ARN, before.ARN)
	job.Wait(t).Expect(t, 3)
}

func rollingOut(log string) bool { return strings.Contains(log, "ecs-svc/") }

func isFlag(input string) bool {
	return !slices.Contains([]string{"command", "args", "binary", "token", "result-file"}, input)
}

func TestInputsArriveAsData(t *testing.T) {
	t.Parallel()
	shell := process.NewShell(t)
	const text = ` "; echo $(echo no) '$HOME' ` + "`id`" + ` * \n a,b=c `
	with, want := map[string]string{}, []string{}
	for name := range load[action](t, "action.yml").Inputs {
		with[name] = "one" + text + "\r\n \n--two\n"
		if isFlag(name) {
			want = append(want, "--"+name+"=one"+text, "--"+name+"=--two")
		}
	}
	with["binary"] = shell.Write(t, "print arguments", "#!/bin/sh\nprintf '%s\\n' \"$@\"\n")
	with["command"] = text

	startAction(t, shell, with).Wait(t).Expect(t, 0)
	got := strings.Split(process.Read(t, filepath.Join(shell.Dir, with["result-file"])), "\n")

	want = append(want, text, "one"+text, "--two", "")
	slices.Sort(got)
	slices.Sort(want)
	process.Equal(t, "arguments", got, want)
}

func TestEveryInputIsAFlag(t *testing.T) {
	t.Parallel()
	shell := process.NewShell(t)
	var help string
	for _, command := range []string{"deploy", "rollback", "promote", "abort"} {
		help += shell.Must(t, "ecsdeploy", command, "--help")
	}
	for name := range load[action](t, "action.yml").Inputs {
		if isFlag(name) {
			process.Contains(t, help, "--"+name+" ")
		}
	}
}

func TestEmptyExpressionIsNoDefault(t *testing.T) {
	t.Parallel()
	shell := process.Sandbox(t, "ecsdeploy")
	before := shell.Current(t, "web")

	job := startAction(t, shell, map[string]string{"cluster": "shop", "service": "web", "base": "current", "image": ""})

	process.Contains(t, job.Wait(t).Expect(t, 2).Stderr, "--image")
	process.Equal(t, "outcome", job.outputs(t)["outcome"], "invalid")
	process.Equal(t, "revision", shell.Current(t, "web").ARN, before.ARN)
}
