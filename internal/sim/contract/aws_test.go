//go:build aws

package contract

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

const cost = `This creates a cluster, an internal load balancer, IAM roles, a CodeDeploy group, a Cloud Map namespace, schedules
and up to 30 small Fargate tasks, all named ecsdeploy-contract*, in the default VPC. It takes about an hour,
costs under one US dollar at list prices, and removes them at the end, also after one Ctrl+C.
For some seconds it uses up the account's rate for one read each of IAM, CloudWatch Logs and EventBridge.`

var stack = []string{
	"../../../examples/terraform/main.tf", "../../../examples/terraform/tasks.tf", "../../../examples/terraform/rolling.tf",
	"../../../examples/terraform/blue-green.tf", "testdata/contract.tf", "testdata/contract_override.tf",
}

var live site

func against(t *testing.T, test func(*account)) {
	t.Parallel()
	test(newAccount(t, live))
}

func TestMain(m *testing.M) {
	if err := runOnAWS(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runOnAWS(m *testing.M) (err error) {
	fmt.Println(cost)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cfg, err := namedAccount(ctx, os.Getenv("CONTRACT_ACCOUNT"))
	if err != nil {
		return err
	}
	dir, err := layOut(cfg)
	if err != nil {
		return err
	}
	live = site{config: cfg, interrupted: ctx.Done(), findings: &findings{}}
	defer func() {
		err = errors.Join(err, destroy(cfg, dir))
		fmt.Print("\nPaste this into a bug report:\n\n", live.findings.table(cfg.Region))
	}()
	if err := terraform(cfg, dir, "apply", "-auto-approve", "-input=false").Run(); err != nil {
		return fmt.Errorf("terraform apply: %w", err)
	}
	output := terraform(cfg, dir, "output", "-raw", "subnet")
	output.Stdout = nil
	subnet, err := output.Output()
	if err != nil {
		return fmt.Errorf("terraform output: %w", err)
	}
	live.subnet = strings.TrimSpace(string(subnet))
	m.Run()
	return nil
}

// namedAccount gives credentials for the account that the user names, and for no other.
func namedAccount(ctx context.Context, id string) (aws.Config, error) {
	if id == "" {
		return aws.Config{}, errors.New("to agree, set CONTRACT_ACCOUNT to the id of the account to use")
	}
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRetryMaxAttempts(8))
	if err != nil {
		return cfg, err
	}
	identity, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, nil)
	if err != nil {
		return cfg, err
	}
	if actual := aws.ToString(identity.Account); actual != id {
		return cfg, fmt.Errorf("the credentials are for the account %s, and CONTRACT_ACCOUNT is %s", actual, id)
	}
	return cfg, nil
}

// layOut prepares a Terraform directory outside the checkout.
func layOut(cfg aws.Config) (string, error) {
	dir, err := os.MkdirTemp("", stackName)
	if err != nil {
		return "", err
	}
	for _, source := range stack {
		content, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(source)), content, 0o600); err != nil {
			return "", err
		}
	}
	if err := terraform(cfg, dir, "init", "-input=false").Run(); err != nil {
		return "", errors.Join(fmt.Errorf("terraform init: %w", err), os.RemoveAll(dir))
	}
	return dir, nil
}

// destroy keeps Terraform's state for as long as anything is left.
func destroy(cfg aws.Config, dir string) error {
	if err := terraform(cfg, dir, "destroy", "-auto-approve", "-input=false").Run(); err != nil {
		return fmt.Errorf("resources are left, and cost money: run AWS_REGION=%s terraform -chdir=%s destroy", cfg.Region, dir)
	}
	return os.RemoveAll(dir)
}

// terraform has no context, since a Terraform that is killed loses track of what it has made.
func terraform(cfg aws.Config, dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("terraform", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), "AWS_REGION="+cfg.Region), os.Stdout, os.Stderr
	return cmd
}
