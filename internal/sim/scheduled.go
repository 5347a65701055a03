package sim

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// ScheduledSpec describes a task that an EventBridge rule or a Scheduler schedule runs.
type ScheduledSpec struct {
	// Name is NAME, BUS/NAME or GROUP/NAME.
	Name string
	// TaskDefinition is an ARN or family:N, or a family for whatever is registered last.
	TaskDefinition string
	Cluster        string
	// Container, if set, has its command overridden.
	Container string
	// PropagateTags gives its tasks the tags of their revision.
	PropagateTags bool

	// Target is a rule's target id. AddRule with the same Name again adds a target.
	Target    string
	ManagedBy string

	// The rest is a schedule's. Expression defaults to a nightly cron(), and the dates may have passed.
	Expression         string
	Disabled           bool
	StartDate, EndDate time.Time
	// Universal gives a schedule the target aws-sdk:ecs:runTask.
	Universal bool
	// KMSKey is the id of a customer's key that encrypts the schedule.
	KMSKey string
}

// ScheduledTask is one target of a rule, or a schedule's.
type ScheduledTask struct {
	sim *Sim
	// document is a rule's target, or a whole schedule, as it was last sent.
	document map[string]any
	updates  int
	remove   func()
}

// ScheduledTruth is what a scheduled task would do if it fired now.
type ScheduledTruth struct {
	// Runs is the revision's ARN, or "" if RunTask would refuse it.
	Runs   string
	Pinned bool
	// Settings is everything else about it, as JSON, but for StartDate.
	Settings  string
	StartDate time.Time
	Updates   int
}

const universalRunTask = "arn:aws:scheduler:::aws-sdk:ecs:runTask"

// Truth returns what the scheduled task really does now.
func (t *ScheduledTask) Truth() ScheduledTruth {
	defer t.sim.enter()()
	rest := treeOf(string(must(json.Marshal(t.document))))
	named := swapRevision(rest, "")
	truth := ScheduledTruth{Pinned: strings.Contains(lastSegment(named), ":"), StartDate: epoch(rest["StartDate"]), Updates: t.updates}
	delete(rest, "StartDate")
	truth.Settings = string(must(json.Marshal(rest)))
	if d, err := t.sim.definitions.find(named); err == nil && !d.inactive() && t.starts(d) {
		truth.Runs = d.arn
	}
	return truth
}

// starts reports whether the definition fits the target's launch settings, and its role may run it.
func (t *ScheduledTask) starts(d *taskDefinition) bool {
	target := targetOf(t.document)
	in := &ecsInput{Cluster: textOf(target["Arn"])}
	input := []byte(textOf(target["Input"]))
	if parameters := target["EcsParameters"]; parameters != nil {
		input = must(json.Marshal(parameters))
	}
	if json.Unmarshal(input, in) != nil || d.fits(in.placement) != nil {
		return false
	}
	in.TaskDefinition = d.arn
	return !slices.ContainsFunc(t.sim.ecs.needs("RunTask", in), func(n need) bool {
		n.context["aws:requestedregion"] = t.sim.region
		return !t.sim.iam.roles[textOf(target["RoleArn"])].allows(n)
	})
}

// targetOf gives a schedule's target, and a rule's target as it is.
func targetOf(document map[string]any) map[string]any {
	if inner, isSchedule := document["Target"].(map[string]any); isSchedule {
		return inner
	}
	return document
}

// Point has another tool change the revision.
func (t *ScheduledTask) Point(revision string) {
	defer t.sim.enter()()
	swapRevision(t.document, t.sim.definitions.arnOf(revision))
}

// Delete removes the rule, with all its targets, or the schedule.
func (t *ScheduledTask) Delete() {
	defer t.sim.enter()()
	t.remove()
}

// swapRevision sets the revision of a target or schedule, and returns the one that it had.
func swapRevision(document map[string]any, revision string) (old string) {
	target := targetOf(document)
	if parameters, ok := target["EcsParameters"].(map[string]any); ok {
		old, parameters["TaskDefinitionArn"] = textOf(parameters["TaskDefinitionArn"]), revision
		return old
	}
	input := treeOf(textOf(target["Input"]))
	old, input["TaskDefinition"] = textOf(input["TaskDefinition"]), revision
	target["Input"] = string(must(json.Marshal(input)))
	return old
}

// ecsTarget has the settings that a careless update would lose.
func (spec ScheduledSpec) ecsTarget(s *Sim) obj {
	var overrides string
	if spec.Container != "" {
		overrides = `{"containerOverrides":[{"name":"` + spec.Container + `","command":["bin/job"]}]}`
	}
	return obj{
		"Arn": s.arn("ecs", "cluster/"+cmp.Or(spec.Cluster, DefaultCluster)), "RoleArn": s.iam.roleARN("shop-schedules"), "Input": overrides,
		"RetryPolicy":      obj{"MaximumRetryAttempts": 2, "MaximumEventAgeInSeconds": 3600},
		"DeadLetterConfig": obj{"Arn": s.arn("sqs", "missed-jobs")},
		"EcsParameters": obj{
			"TaskDefinitionArn": s.definitions.arnOf(spec.TaskDefinition), "TaskCount": 1, "LaunchType": "FARGATE",
			"PropagateTags":        when(spec.PropagateTags, "TASK_DEFINITION"),
			"NetworkConfiguration": obj{"awsvpcConfiguration": obj{"Subnets": []string{"subnet-1"}, "AssignPublicIp": "ENABLED"}},
		},
	}
}

// place splits Name into the bus or group, and the name within that.
func (spec ScheduledSpec) place() (scope, name string) {
	name = lastSegment(spec.Name)
	return cmp.Or(strings.TrimSuffix(strings.TrimSuffix(spec.Name, name), "/"), "default"), name
}

func (spec ScheduledSpec) expression() string { return cmp.Or(spec.Expression, "cron(0 3 * * ? *)") }
func (spec ScheduledSpec) state() string      { return choose(spec.Disabled, "DISABLED", "ENABLED") }

// treeOf decodes JSON that is known to be an object.
func treeOf(text string) (tree map[string]any) {
	err := json.Unmarshal([]byte(text), &tree)
	return must(tree, err)
}

func textOf(value any) string {
	text, _ := value.(string)
	return text
}

func epoch(value any) time.Time {
	if seconds, ok := value.(float64); ok {
		return time.UnixMilli(int64(seconds * 1000))
	}
	return time.Time{}
}

func passRoleTo(service string, target map[string]any) []need {
	if role := textOf(target["RoleArn"]); role != "" {
		return on("iam:PassRole", map[string]string{"iam:passedtoservice": service + ".amazonaws.com"}, role)
	}
	return nil
}
