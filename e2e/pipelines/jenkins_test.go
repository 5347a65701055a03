//go:build unix

package pipelines

import (
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/e2e/internal/process"
)

var (
	shellStep = regexp.MustCompile(`sh\(label: '(\w+)', returnStatus: true,\s+script: '([^'\\]*)'\)`)
	anyShell  = regexp.MustCompile(`\bsh\b`)
	variable  = regexp.MustCompile(`(?m)^ +([A-Z_]+) = '(.*)'$`)
)

// startJenkins runs the Jenkinsfile's shell step of that label, as Jenkins would.
func startJenkins(t *testing.T, shell process.Shell, label string, build map[string]string) *process.Running {
	t.Helper()
	jenkinsfile := process.Read(t, process.Checkout(t, "examples/Jenkinsfile"))
	scripts := map[string]string{}
	for _, match := range shellStep.FindAllStringSubmatch(jenkinsfile, -1) {
		scripts[match[1]] = match[2]
	}
	if scripts[label] == "" || len(scripts) != len(anyShell.FindAllString(jenkinsfile, -1)) {
		t.Fatalf("of the Jenkinsfile's shell steps, only these are understood: %v", scripts)
	}
	env := map[string]string{"JENKINS_URL": "https://ci.example.com/", "BUILD_URL": "https://ci.example.com/job/web/7/"}
	for _, match := range variable.FindAllStringSubmatch(jenkinsfile, -1) {
		env[match[1]] = match[2]
	}
	return shell.With(env).With(build).Start(t, "sh", "-xe", "-c", scripts[label])
}

func TestJenkinsDeploysAndRollsBack(t *testing.T) {
	t.Parallel()
	shell := process.Sandbox(t, "ecsdeploy")
	before := shell.Current(t, "web")

	startJenkins(t, shell, "deploy", map[string]string{"GIT_COMMIT": commit}).Wait(t).Expect(t, 0)

	released := shell.Current(t, "web")
	process.Equal(t, "image", released.Image, "shop/web:"+commit)
	process.Equal(t, "commit", released.Tags["ecsdeploy:commit"], commit)
	process.Equal(t, "build", released.Tags["ecsdeploy:build"], "https://ci.example.com/job/web/7/")
	process.Contains(t, startJenkins(t, shell, "status", nil).Wait(t).Expect(t, 0).Stdout, filepath.Base(released.ARN))

	startJenkins(t, shell, "rollback", map[string]string{"ROLLBACK_TO": "", "HOLD": "true", "WHOLE_RELEASE": "true", "REASON": "the cart $(fails)"}).Wait(t).Expect(t, 0)
	process.Contains(t, startJenkins(t, shell, "status", nil).Wait(t).Expect(t, 0).Stdout, "the cart $(fails)")
	process.Equal(t, "revision", shell.Current(t, "web").ARN, before.ARN)
}

func TestJenkinsParametersAreData(t *testing.T) {
	t.Parallel()
	shell := process.Sandbox(t, "ecsdeploy")
	serving := filepath.Base(shell.Current(t, "web").ARN)

	startJenkins(t, shell, "rollback", map[string]string{"ROLLBACK_TO": serving}).Wait(t).Expect(t, 0)
	if result := startJenkins(t, shell, "rollback", map[string]string{"ROLLBACK_TO": serving + " --dry-run"}).Wait(t); result.Code == 0 {
		t.Errorf("the parameter was split into arguments:\n%s", result.Stderr)
	}
	startJenkins(t, shell, "deploy", map[string]string{"GIT_COMMIT": ""}).Wait(t).Expect(t, 2)
}

func TestAbortedJenkinsBuildReverts(t *testing.T) {
	t.Parallel()
	shell := process.Sandbox(t, "ecsdeploy")
	before := shell.Current(t, "web")

	build := startJenkins(t, shell, "deploy", map[string]string{"GIT_COMMIT": "unplaceable"})
	build.Await(t, rollingOut)
	if err := build.Cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}

	build.Wait(t).Expect(t, 3)
	process.Equal(t, "revision", shell.Current(t, "web").ARN, before.ARN)
}

func TestAbortedJenkinsBuildThatGotNoSignalUndoesOnlyItsOwnRelease(t *testing.T) {
	t.Parallel()
	shell := process.Sandbox(t, "ecsdeploy")
	before := shell.Current(t, "web")

	build := startJenkins(t, shell, "deploy", map[string]string{"GIT_COMMIT": "unplaceable"})
	build.Await(t, rollingOut)
	startJenkins(t, shell, "abort", map[string]string{"BUILD_URL": "https://ci.example.com/job/web/8/"}).Wait(t).Expect(t, 0)
	process.Equal(t, "the image after another build's abort", shell.Current(t, "web").Image, "shop/web:unplaceable")

	startJenkins(t, shell, "abort", nil).Wait(t).Expect(t, 0)
	process.Equal(t, "revision", shell.Current(t, "web").ARN, before.ARN)
	build.Wait(t).Expect(t, 3)
}

// On an abort or a timeout, Jenkins' shell step throws, so no exit code reaches judge.
func TestEveryJudgedStagePagesWhenAborted(t *testing.T) {
	stages := strings.Split(process.Read(t, process.Checkout(t, "examples/Jenkinsfile")), "stage('")[1:]
	process.Equal(t, "stages", len(stages), 2)
	for _, stage := range stages {
		_, aborted, _ := strings.Cut(stage, "aborted {")
		process.Contains(t, aborted, "script { page() }")
	}
}
