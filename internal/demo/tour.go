package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

// Command runs ecsdeploy in a directory, against one AWS alone, and returns its exit code.
type Command func(ctx context.Context, dir string, cloud aws.Config, args []string) int

// scene is one command of the tour, and what must be true after it.
type scene struct {
	title, service, command string
	exitCode                int
	image                   string
}

const deployWeb = "deploy --cluster shop --service web --template taskdef.json --ssm-path /shop/prod/web --image "

var tour = []scene{
	{"A rolling release, with variables and a secret from SSM", "web", deployWeb + "shop/web:42", 0, "shop/web:42"},
	{"A release whose tasks crash is explained and reverted", "web", deployWeb + "shop/web:43-crash", 3, "shop/web:42"},
	{"A release whose tasks are healthy, and leave requests unanswered, is reverted with no flag or alarm", "api",
		"deploy --cluster shop --service api --base current --image shop/api:42-hang", 3, "shop/api:41"},
	{"A rollback by hand needs no checkout", "worker", "rollback --cluster shop --service worker --until serving", 0, "shop/worker:40"},
}

// Run plays the tour with the real commands, in memory, and narrates it through say. It checks
// each exit code against what the simulator really serves.
func Run(ctx context.Context, run Command, say func(text string) error) error {
	dir, err := os.MkdirTemp("", "ecsdeploy-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "taskdef.json"), []byte(taskDefinition("web", "latest")), 0o600); err != nil {
		return err
	}

	cloud := newFastAccount(speeds{moving: 60, waiting: 240})
	if err := say("These are the real commands, against a simulated AWS that runs faster than the real one.\n"); err != nil {
		return err
	}
	for i, s := range tour {
		if err := say(fmt.Sprintf("\n%d. %s\n$ ecsdeploy %s\n", i+1, s.title, s.command)); err != nil {
			return err
		}
		code := run(ctx, dir, cloud.Config(), strings.Fields(s.command))
		if ctx.Err() != nil {
			return errors.New("the demo was interrupted")
		}
		truth := cloud.Service(sim.DefaultCluster, s.service).Truth()
		image := truth.Revision(truth.Serving).Image
		if code != s.exitCode || image != s.image {
			return fmt.Errorf("the demo went wrong: exit code %d with %q serving, and not %d with %q", code, image, s.exitCode, s.image)
		}
		if err := say(fmt.Sprintf("Exit code %d. The simulator confirms that %s serves.\n", code, image)); err != nil {
			return err
		}
	}
	return say("\nTo try your own commands against the same simulator: ecsdeploy sandbox\n")
}
