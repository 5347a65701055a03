package preflight

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// This file asks IAM what a schedule's role and an execution role may do.

// taskProbes asks whether the task's role may run the definition. Nothing else would tell: a run
// that is denied leaves no task.
func (c *Checker) taskProbes(task *ScheduledTask, def *taskdef.Input) []probe {
	at, err := arn.Parse(task.Role)
	if err != nil {
		return nil
	}
	role, family := taskRole{task, at, c.clients.Region}, aws.ToString(def.Family)
	return []probe{func(ctx context.Context) []Finding {
		findings := run(ctx, []probe{
			func(ctx context.Context) []Finding {
				name := taskdef.Name(task.Requested)
				if taskdef.Revision(name) == 0 {
					name = c.nextRevision(ctx, family, task.Running)
				}
				return c.askOfTask(ctx, role, "allow it on "+role.inECS("task-definition/"+family+":*"), role.mayRun(name))
			},
			func(ctx context.Context) []Finding { return c.askOfTask(ctx, role, "allow that", role.mayPass(def)) },
			func(ctx context.Context) []Finding {
				if !task.TagsTasks {
					return nil
				}
				return c.askOfTask(ctx, role, "allow that", role.mayTag())
			},
		})
		if len(findings) == 0 {
			return []Finding{{Subject: task.Name, Status: OK, Detail: "has the role " + awsapi.ShortName(task.Role) + ", which may run the revision"}}
		}
		return firstErrorOnly(findings)
	}}
}

// taskRole words the questions about a scheduled task's role.
type taskRole struct {
	*ScheduledTask
	at     arn.ARN
	region string
}

func (t taskRole) inECS(resource string) string {
	return arn.ARN{Partition: t.at.Partition, Service: "ecs", Region: t.region, AccountID: t.at.AccountID, Resource: resource}.String()
}

func (t taskRole) mayRun(revision string) question {
	return question{t.Role, "ecs:RunTask", []string{t.inECS("task-definition/" + revision)}, map[string]string{"ecs:cluster": t.inECS("cluster/" + t.Cluster)}}
}

func (t taskRole) mayPass(def *taskdef.Input) question {
	var passed []string
	for _, role := range []string{cmp.Or(t.TaskRole, aws.ToString(def.TaskRoleArn)), cmp.Or(t.ExecutionRole, aws.ToString(def.ExecutionRoleArn))} {
		if role != "" {
			passed = append(passed, roleARN(t.at, role))
		}
	}
	return question{t.Role, "iam:PassRole", passed, map[string]string{"iam:PassedToService": "ecs-tasks.amazonaws.com"}}
}

func (t taskRole) mayTag() question {
	return question{t.Role, tagging, []string{t.inECS("task/" + t.Cluster + "/*")}, map[string]string{"ecs:CreateAction": "RunTask"}}
}

// whyIdle says why the task does not run as it is, so that no move can break it. It is "" if the task may work.
func (c *Checker) whyIdle(ctx context.Context, task taskRole) string {
	denied := func(q question) bool { return len(c.simulate(ctx, q).certain) > 0 }
	switch {
	case task.Disabled != nil && task.Disabled(ctx):
		return "it is disabled"
	case task.RunningDefinition == nil:
		return ""
	case denied(task.mayPass(task.RunningDefinition)),
		denied(task.mayRun(taskdef.Name(task.Running))) && (!task.Unpinned || denied(task.mayRun(taskdef.Family(task.Running)))):
		return "the role cannot run " + taskdef.Name(task.Running) + " either"
	}
	return ""
}

// firstErrorOnly keeps one of the findings which say that IAM did not answer about a role.
func firstErrorOnly(findings []Finding) []Finding {
	return slices.CompactFunc(findings, func(a, b Finding) bool { return a.Err != nil && b.Err != nil })
}

const tagging = "ecs:TagResource"

// askOfTask gives no finding if the action is allowed.
func (c *Checker) askOfTask(ctx context.Context, task taskRole, fix string, q question) []Finding {
	d, role := c.simulate(ctx, q), "has the role "+awsapi.ShortName(task.Role)
	// An open question is raised once, since every later release would raise it again.
	finding := Finding{Subject: task.Name, Status: Unknown, Err: d.err}
	if task.FirstMove {
		finding.Status = Warning
	}
	switch {
	case d.err != nil:
		finding.Detail = fmt.Sprintf("%s, which must be allowed to run every revision of the family and to pass their roles, or the task stops running; "+
			"that could not be checked: %s", role, awsapi.Explain(d.err))
	case len(d.denied) == 0:
		return nil
	case len(d.certain) > 0 && q.action != tagging:
		denial := fmt.Sprintf("%s, which is denied %s on %s", role, q.action, strings.Join(d.certain, " and "))
		finding.Status, finding.Detail = Failed, denial+", so the task would stop running: "+fix
		if why := c.whyIdle(ctx, task); why != "" {
			finding.Status, finding.Detail = Warning, denial+"; the task does not run today, since "+why+". Before it can, "+fix
		}
	case len(d.missing) > 0:
		finding.Detail = fmt.Sprintf("%s, whose %s on %s depends on %s, which cannot be checked; if it is denied, the task stops running",
			role, q.action, strings.Join(d.denied, " and "), strings.Join(d.missing, ", "))
	default:
		finding.Status, finding.Detail = Warning, fmt.Sprintf("%s, which seems to be denied %s on %s; if so, the task stops running", role, q.action, strings.Join(d.denied, " and "))
	}
	return []Finding{finding}
}

// nextRevision names the revision after the family's newest, or after the one that runs if that is INACTIVE or all that is known.
func (c *Checker) nextRevision(ctx context.Context, family, running string) string {
	newest := once(c, func() int {
		if found, err := revision.Describe(ctx, c.clients, family); err == nil {
			return taskdef.Revision(found.ARN)
		}
		return 0
	}, "family", family)
	if taskdef.Family(running) == family {
		newest = max(newest, taskdef.Revision(running))
	}
	return revision.Name(family, newest+1)
}

// roleARN completes a role's bare name, as ECS does.
func roleARN(sibling arn.ARN, role string) string {
	if arn.IsARN(role) {
		return role
	}
	return arn.ARN{Partition: sibling.Partition, Service: "iam", AccountID: sibling.AccountID, Resource: "role/" + role}.String()
}

// executionRoleProbe only warns, since a resource's own policy may allow what the role's do not.
func (c *Checker) executionRoleProbe(def *taskdef.Input, sibling string, fargate bool) probe {
	role := aws.ToString(def.ExecutionRoleArn)
	at, err := arn.Parse(role)
	if err != nil {
		at, err = arn.Parse(sibling)
	}
	if role == "" || err != nil {
		return known()
	}
	subject := "execution role " + awsapi.ShortName(role)
	var probes []probe
	var actions []string
	for _, q := range c.executionNeeds(def, at, fargate) {
		q.role, actions = roleARN(at, role), append(actions, q.action)
		probes = append(probes, func(ctx context.Context) []Finding {
			switch d := c.simulate(ctx, q); {
			case d.err != nil:
				return []Finding{Unreadable(subject, d.err)}
			case len(d.denied) > 0:
				return []Finding{{Subject: subject, Status: Warning, Detail: fmt.Sprintf(
					"seems to lack %s on %s; no task can start, unless a condition or the resource's own policy allows it", q.action, strings.Join(d.denied, " and "))}}
			}
			return nil
		})
	}
	return func(ctx context.Context) []Finding {
		findings := run(ctx, probes)
		if len(findings) == 0 && len(probes) > 0 {
			return []Finding{{Subject: subject, Status: OK, Detail: "is allowed " + strings.Join(actions, ", ")}}
		}
		return firstErrorOnly(findings)
	}
}

// completeSecretARN ends in the six random characters. IAM never sees any other.
var completeSecretARN = regexp.MustCompile(`-[A-Za-z0-9]{6}$`)

// executionNeeds leaves out pulling and logging off Fargate, where the instance's role may do both.
func (c *Checker) executionNeeds(def *taskdef.Input, at arn.ARN, fargate bool) (needs []question) {
	resource := func(service, region, account, name string) string {
		return arn.ARN{Partition: at.Partition, Service: service, Region: cmp.Or(region, c.clients.Region), AccountID: cmp.Or(account, at.AccountID), Resource: name}.String()
	}
	need := func(resource string, actions ...string) {
		for _, action := range actions {
			i := slices.IndexFunc(needs, func(q question) bool { return q.action == action })
			if i < 0 {
				i, needs = len(needs), append(needs, question{action: action})
			}
			needs[i].resources = append(needs[i].resources, resource)
		}
	}
	for _, secret := range Secrets(def) {
		if name, _, _ := strings.Cut(secret.Parameter, ":"); name != "" {
			need(resource("ssm", secret.Region, secret.Account, "parameter/"+strings.TrimPrefix(name, "/")), "ssm:GetParameters")
		} else if completeSecretARN.MatchString(secret.Managed) {
			need(secret.Managed, "secretsmanager:GetSecretValue")
		}
	}
	if !fargate {
		return needs
	}
	for _, container := range def.ContainerDefinitions {
		if image, inECR := ParseECR(aws.ToString(container.Image)); inECR {
			need("*", "ecr:GetAuthorizationToken")
			need(resource("ecr", image.Region, image.Account, "repository/"+image.Repository), "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer")
		}
		if group, logs := logGroupOf(container, c.clients.Region); logs {
			stream := container.LogConfiguration.Options["awslogs-stream-prefix"] + "/" + aws.ToString(container.Name) + "/*"
			need(resource("logs", group.Region, "", "log-group:"+group.Name+":log-stream:"+stream), "logs:CreateLogStream", "logs:PutLogEvents")
		}
	}
	return needs
}
