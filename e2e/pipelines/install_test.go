//go:build unix

package pipelines

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/e2e/internal/process"
)

const archiveName = "ecsdeploy_1.2.3_linux_arm64.tar.gz"

// releases serves acme/ecsdeploy's release v1.2.3 as GitHub does, through a redirect.
type releases struct {
	files map[string]string
	// status, if set, answers every request.
	status int
	// token, if set, makes the repository private.
	token    string
	requests atomic.Int32
}

func newReleases(t *testing.T) *releases {
	shell := process.NewShell(t)
	shell.Write(t, "ecsdeploy", "#!/bin/sh\necho downloaded \"$@\"\n")
	archive := shell.Must(t, "tar", "-czf", "-", "ecsdeploy")
	return &releases{files: map[string]string{
		archiveName:     archive,
		"checksums.txt": fmt.Sprintf("%064d  %s.sig\n%x  %[2]s\n", 0, archiveName, sha256.Sum256([]byte(archive)))}}
}

func (r *releases) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.requests.Add(1)
	name, published := strings.CutPrefix(request.URL.Path, "/acme/ecsdeploy/releases/download/v1.2.3/")
	file, stored := r.files[request.URL.Query().Get("asset")]
	switch {
	case r.status != 0:
		w.WriteHeader(r.status)
	case strings.HasPrefix(request.URL.Path, "/api/"):
		r.serveAPI(w, request)
	case published && r.token == "":
		http.Redirect(w, request, "/storage?asset="+name, http.StatusFound)
	case stored:
		_, _ = io.WriteString(w, file)
	default:
		http.NotFound(w, request)
	}
}

func (r *releases) serveAPI(w http.ResponseWriter, request *http.Request) {
	path := strings.TrimPrefix(request.URL.Path, "/api/repos/acme/ecsdeploy/releases/")
	assets := map[string]string{"assets/11": archiveName, "assets/12": "checksums.txt"}
	switch authorization := request.Header.Get("Authorization"); {
	case authorization == "Bearer expired":
		w.WriteHeader(http.StatusUnauthorized)
	case authorization != "Bearer "+r.token:
		http.NotFound(w, request)
	case path == "tags/v1.2.3":
		const asset = `{"url": "https://api.example.com/repos/acme/ecsdeploy/releases/assets/%d", "id": %[1]d, "name": %q, "uploader": {"url": "https://api.example.com/users/7"}}`
		fmt.Fprintf(w, "{\n  \"name\": \"v1.2.3\",\n  \"assets\": [\n%s,\n%s]}", fmt.Sprintf(asset, 11, archiveName), fmt.Sprintf(asset, 12, "checksums.txt"))
	case assets[path] != "" && request.Header.Get("Accept") == "application/octet-stream":
		http.Redirect(w, request, "/storage?asset="+assets[path], http.StatusFound)
	default:
		http.NotFound(w, request)
	}
}

// runnerUsing gives a runner whose workflow says "uses: acme/ecsdeploy@ref". The action's source is a
// stand-in program, fetched as GitHub does it, from a commit that is ahead of the tag v1.2.3 or not.
func runnerUsing(t *testing.T, server *releases, ref string, ahead bool) process.Shell {
	source := process.NewShell(t)
	for _, name := range []string{".gitattributes", "action/install.sh", "action/version"} {
		source.Write(t, name, process.Read(t, process.Checkout(t, name)))
	}
	source.Write(t, "go.mod", "module standin\n")
	source.Write(t, "cmd/ecsdeploy/main.go", `package main; import "os"; func main() { os.Stdout.WriteString("built " + os.Args[1]) }`)
	const commit = "git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m change"
	script := "git init -q; git add .; " + commit + "; git tag v1.2.3; git tag v1; "
	if ahead {
		script += commit + "; "
	}
	source.Must(t, "sh", "-ec", script+"git archive --prefix=fetched/ HEAD | tar -xf -")

	github := httptest.NewServer(server)
	t.Cleanup(github.Close)
	return process.ToolShell(t.TempDir()).With(map[string]string{
		"GITHUB_SERVER_URL": github.URL, "GITHUB_API_URL": github.URL + "/api", "GITHUB_ACTION_PATH": filepath.Join(source.Dir, "fetched"),
		"GITHUB_ACTION_REPOSITORY": "acme/ecsdeploy", "GITHUB_ACTION_REF": ref,
		"RUNNER_OS": "Linux", "RUNNER_ARCH": "ARM64", "RUNNER_TOOL_CACHE": t.TempDir(),
		"GOOS": "plan9", // as for the job's own builds
	})
}

func TestActionDownloadsItsReleaseAndBuildsOnlyWithoutOne(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		ref   string
		ahead bool
		want  string
	}{
		"a release's tag":            {"v1.2.3", false, "downloaded"},
		"a major version's tag":      {"v1", false, "downloaded"},
		"a release's commit":         {commit, false, "downloaded"},
		"a branch that has moved on": {"main", true, "built"},
		"a tag with no release":      {"v1.2.4", true, "built"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			job := startAction(t, runnerUsing(t, newReleases(t), test.ref, test.ahead), map[string]string{"binary": "", "command": "status"})

			process.Contains(t, job.Wait(t).Expect(t, 0).Stdout, test.want+" status")
			process.Equal(t, "a notice of the build", strings.Contains(job.log, "::notice::acme/ecsdeploy@"+test.ref+" has no release"), test.want == "built")
		})
	}
}

func TestAPrivateCopyDownloadsWithAToken(t *testing.T) {
	t.Parallel()
	for token, want := range map[string]string{"may-read": "downloaded", "of-another-repository": "built", "expired": "built"} {
		t.Run(token, func(t *testing.T) {
			t.Parallel()
			server := newReleases(t)
			server.token = "may-read"
			job := startAction(t, runnerUsing(t, server, "v1.2.3", false), map[string]string{"binary": "", "command": "status", "token": token})

			process.Contains(t, job.Wait(t).Expect(t, 0).Stdout, want+" status")
			process.Equal(t, "a warning", strings.Contains(job.log, "HTTP 401"), token == "expired")
			process.Equal(t, "the token in the log", strings.Contains(job.log, token), false)
		})
	}
}

func TestReleasesAreBuiltWithTheLatestPatchOfOurGo(t *testing.T) {
	minor := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(process.Read(t, process.Checkout(t, "go.mod")))[1]
	workflow := process.Read(t, process.Checkout(t, ".github/workflows/release.yml"))
	process.Contains(t, workflow, "go-version: '"+minor+"'")
	process.Contains(t, workflow, "check-latest: true")
}

func TestActionOnlyInstallsAndThenUsesItsCache(t *testing.T) {
	t.Parallel()
	server := newReleases(t)
	runner := runnerUsing(t, server, "v1.2.3", false)

	for _, wantRequests := range []int32{4, 0} {
		job := startAction(t, runner, map[string]string{"binary": "", "command": "install"})

		process.Equal(t, "what ran", job.Wait(t).Expect(t, 0).Stdout, "")
		onPath := filepath.Join(strings.TrimSpace(job.file(t, "path")), "ecsdeploy")
		process.Equal(t, "what later steps run", runner.Must(t, onPath), "downloaded\n")
		process.Equal(t, "requests", server.requests.Swap(0), wantRequests)
	}
}

func TestActionInstallsNothingFromABrokenRelease(t *testing.T) {
	t.Parallel()
	for want, damage := range map[string]func(*releases){
		"does not match the release's checksum": func(r *releases) { r.files[archiveName] = r.files[archiveName][:40] },
		"does not list " + archiveName:          func(r *releases) { r.files["checksums.txt"] = "<html>Sign in</html>" },
		"has no " + archiveName:                 func(r *releases) { delete(r.files, archiveName) },
		"HTTP 403":                              func(r *releases) { r.status = http.StatusForbidden },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			server := newReleases(t)
			damage(server)
			runner := runnerUsing(t, server, "v1.2.3", false)

			job := startAction(t, runner, map[string]string{"binary": "", "command": "status"})

			process.Contains(t, job.Wait(t).Expect(t, 1).Stdout, want)
			process.Equal(t, "the PATH", job.file(t, "path"), "")
			process.Equal(t, "the cache", runner.Must(t, "find", runner.Env["RUNNER_TOOL_CACHE"], "-type", "f"), "")
		})
	}
}
