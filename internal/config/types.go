// Package config reads ecsdeploy.yaml and lays an environment and the flags over it. The struct
// tags are the one description of its keys: the reader, the JSON Schema and the manual follow them.
//
// The tag expand says which placeholders a value may hold. Without it any may, unless its value is
// empty; "value" allows that too. With "declared" a name that only the process environment has stays
// as typed, as in a template's command. "env" allows only ${env:NAME}, and "never" none.
// The tag aws marks the name of something in AWS, which cannot hold another tool's placeholder.
// The tag registered marks a value that goes into the task definition, and is held to a template's rules.
// The tag positive refuses zero.
package config

import (
	"reflect"
	"time"
)

// File is all that a config file may hold.
type File struct {
	Settings
	Environments map[string]Settings `key:"environments" doc:"Named sets of these same keys, chosen with --env. Their maps merge into the top's, and their lists replace them."`
}

// Settings may stand at the top of the file or in an environment.
type Settings struct {
	Account    Account `key:"account" doc:"The only AWS account in which anything is written."`
	Region     string  `key:"region" aws:"" doc:"The AWS region."`
	Profile    string  `key:"profile" doc:"A profile of the AWS config file."`
	AssumeRole string  `key:"assume_role" aws:"" doc:"The ARN of a role to assume."`

	Service  []string          `key:"service" aws:"" doc:"The service's name or ARN, or several that share one task definition."`
	Services []ServiceSettings `key:"services" doc:"In place of service: services that are released as one, each with settings of its own."`
	ReleaseSettings
	Steps
	Schedules []Schedule     `key:"schedules" doc:"Scheduled tasks that move with the release."`
	Notify    []Notification `key:"notify" doc:"Where to send one message for each release or rollback."`

	OnFailure   string `key:"on_failure" enum:"revert-all|revert-failed" doc:"What to revert when one of several services fails. The default is revert-all."`
	OnInterrupt string `key:"on_interrupt" enum:"revert|detach" doc:"What a signal does to a rollout. The default is revert."`
	NoRollback  bool   `key:"no_rollback" doc:"Leave a failed rollout in place."`
	NoWait      bool   `key:"no_wait" doc:"Return as soon as the rollout is under way."`
	Pause       bool   `key:"pause" doc:"Return when a blue/green deployment pauses."`
	DryRun      bool   `key:"dry_run" doc:"Say what would be done, and write nothing."`
	Keep        *int   `key:"keep" doc:"The number of revisions that prune keeps."`
	Output      string `key:"output" enum:"text|json" doc:"The form of results on standard output. The default is text."`
	Debug       bool   `key:"debug" doc:"Log each AWS call, without values."`

	RequiredVersion string `key:"required_version" expand:"never" doc:"The versions of ecsdeploy that may release, such as \">= 1.2\"."`
}

// ServiceSettings is one service of a release. It inherits Release from the top, but not Steps.
type ServiceSettings struct {
	Name  string   `key:"name" aws:"" required:"" doc:"The service's name or ARN."`
	Needs []string `key:"needs" doc:"Services that must be rolled out before this one starts."`
	ReleaseSettings
	Steps
}

// ReleaseSettings holds the settings that may differ from service to service.
type ReleaseSettings struct {
	Cluster   string `key:"cluster" aws:"" doc:"The cluster's name or ARN."`
	Container string `key:"container" aws:"" doc:"The app container, which gets the image, the variables from SSM and set_env."`
	Definition
	// ImageContainers names those that the key image sets, with "" for the app container. It is
	// filled only where image_from takes that key's place.
	ImageContainers []string
	// ImageCommit is the commit of the release that image_from promotes, once its images have been taken.
	ImageCommit *string

	Timeout        Duration  `key:"timeout" positive:"" doc:"How long the rollout may take. The default is 15m on top of any planned canary or bake time."`
	Until          string    `key:"until" enum:"serving|stable|finished" doc:"When the release counts as done. The default is stable."`
	Watch          *Duration `key:"watch" doc:"The least time to keep judging after the rollout. 0 waits for no check that was not asked for."`
	MaxFailedTasks *int      `key:"max_failed_tasks" doc:"The number of failed tasks that fails the release. The default is 3; 0 leaves it to AWS and the timeout."`
	SkipUnchanged  bool      `key:"skip_unchanged" doc:"Do nothing if the same definition already serves."`

	Alarm    []string  `key:"alarm" doc:"CloudWatch alarms that fail the release if they begin to ring."`
	Judge5xx bool      `key:"judge_5xx" doc:"Insist on the verdict on errors: the full 8 minutes, which dependants wait for."`
	Monitor  []Monitor `key:"monitor" doc:"Shell commands that are repeated from the first traffic to the verdict."`
	WarnOnly []string  `key:"warn_only" enum:"errors|latency|alarms|monitors" doc:"Checks that are reported, but never fail the release."`

	CodeDeployApplication string `key:"codedeploy_application" aws:"" doc:"The CodeDeploy application, where it cannot be found from the service."`
	CodeDeployGroup       string `key:"codedeploy_group" aws:"" doc:"The CodeDeploy deployment group, likewise."`
	DeploymentConfig      string `key:"deployment_config" aws:"" doc:"A CodeDeploy deployment config to use in place of the group's."`
	IgnoreAlarms          bool   `key:"ignore_alarms" doc:"Turn the CodeDeploy group's alarms off for this deployment."`
}

// Definition says what to release. A command that renders nothing does not read it.
type Definition struct {
	Template   Path              `key:"template" doc:"The task definition's template, in JSON or YAML."`
	Literal    bool              `key:"literal" doc:"The template is already rendered: it has no placeholders."`
	Base       string            `key:"base" aws:"" doc:"A registered revision to start from: current, latest or family:N."`
	Revision   string            `key:"revision" aws:"" doc:"A registered revision to deploy as it is: family or family:N."`
	Image      []string          `key:"image" aws:"" registered:"" doc:"The app container's image, or CONTAINER=REF for any container."`
	ImageFrom  string            `key:"image_from" doc:"In place of image: another environment, whose serving images are taken by digest. It beats a service's own image."`
	Vars       map[string]string `key:"vars" expand:"env" doc:"Values for placeholders. --var and var files beat them."`
	VarFile    []Path            `key:"var_file" doc:"Files of such values: dotenv, JSON, YAML, or the outputs of Terraform, CDK or CloudFormation. One may be an s3:// URL. The later wins."`
	SSM        SSM               `key:"ssm" doc:"Parameters that become environment variables and secrets."`
	SetEnv     map[string]string `key:"set_env" expand:"value" registered:"" doc:"Variables of the app container, over both SSM and the template."`
	SetEnvFile []Path            `key:"set_env_file" doc:"Dotenv files of more such variables, beneath set_env. The later wins."`
	UnsetEnv   []string          `key:"unset_env" doc:"Variables and secrets to remove from the app container."`
	AppSpec    Path              `key:"appspec" doc:"A CodeDeploy AppSpec to use in place of the one built from the service."`
	Hooks      Hooks             `key:"hooks" doc:"Lambda functions for CodeDeploy's lifecycle events."`

	// BrokenVars names those of Vars that no placeholder may use, and says why.
	BrokenVars map[string]string
	// VarWarnings says, by name, what to warn of where one of those variables is used.
	VarWarnings map[string]string
}

type SSM struct {
	Paths      []SSMPath `key:"paths" doc:"Paths to read recursively. The later wins."`
	Uppercase  bool      `key:"uppercase" doc:"Turn db/host into DB_HOST rather than db_host."`
	Containers []string  `key:"containers" doc:"Containers that get the variables as well as the app container."`

	// Replaced lists the shared paths that a service's own Paths leave out.
	Replaced []string
}

// SSMPath may be written as its path alone.
type SSMPath struct {
	Path     string `key:"path" aws:"" required:"" short:"" doc:"The path in Parameter Store."`
	Optional bool   `key:"optional" doc:"Allow the path to hold no parameters."`
}

// Hooks has a field for each of CodeDeploy's lifecycle events, under that event's name.
type Hooks struct {
	BeforeInstall         string `key:"before_install" aws:"" doc:"Runs before the new tasks are made."`
	AfterInstall          string `key:"after_install" aws:"" doc:"Runs once they run."`
	AfterAllowTestTraffic string `key:"after_allow_test_traffic" aws:"" doc:"Runs once the test listener reaches them."`
	BeforeAllowTraffic    string `key:"before_allow_traffic" aws:"" doc:"Runs before production traffic moves."`
	AfterAllowTraffic     string `key:"after_allow_traffic" aws:"" doc:"Runs after it has moved."`
}

type Steps struct {
	Before []Step `key:"before" doc:"Steps that run after registering, before the service changes. A failure leaves it untouched."`
	Verify []Step `key:"verify" doc:"Steps that run once the new revision runs. A failure reverts it."`
	After  []Step `key:"after" doc:"Steps that run last, and cannot change the outcome."`
}

// Step has either Shell or Task.
type Step struct {
	Name    string   `key:"name" label:"" doc:"What the log calls the step."`
	Shell   string   `key:"shell" expand:"never" doc:"A shell command, run in the config file's directory."`
	Task    *Task    `key:"task" doc:"A one-off task of the new revision."`
	Service string   `key:"service" aws:"" doc:"Among several services, the one whose facts, revision and network the step uses."`
	Timeout Duration `key:"timeout" positive:"" doc:"How long the step may take. The default is 10m for a shell command and 30m for a task."`
	When    string   `key:"when" enum:"success|failure|always" doc:"The outcomes on which an after step runs. The default is success."`
}

type Monitor struct {
	Shell    string   `key:"shell" required:"" expand:"never" doc:"A shell command, run in the config file's directory."`
	Name     string   `key:"name" doc:"What the log calls the monitor."`
	Every    Duration `key:"every" positive:"" doc:"The time between two runs. The default is 30s."`
	Failures int      `key:"failures" positive:"" doc:"The number of failures in a row that fails the release. The default is 2."`
	Timeout  Duration `key:"timeout" positive:"" doc:"How long one run may take. The default is 1m."`
}

type Task struct {
	Command   Command           `key:"command" expand:"declared" label:"" doc:"The command and its arguments, as a list. The default is the container's own."`
	Container string            `key:"container" aws:"" doc:"The container that runs it. The default is the app container."`
	Env       map[string]string `key:"env" expand:"declared" doc:"Variables to set in that container."`
	CPU       CPU               `key:"cpu" doc:"The task's CPU, as 1024 or 1 vCPU. The default is its definition's."`
	Memory    Memory            `key:"memory" doc:"The task's memory, as 4096 or 4 GB. The default is its definition's."`
	Tags      map[string]string `key:"tags" expand:"value" doc:"Tags of the task, over any that the service propagates."`
	Template  Path              `key:"template" doc:"The template of a task definition of its own, which gets the release's images and variables."`
	Service   string            `key:"service" aws:"" doc:"The same as the step's service."`
}

type (
	// Account is twelve digits.
	Account string
	// Duration is written as 15m or as plain seconds.
	Duration time.Duration
	// Path is relative to the config file, or to the working directory if a flag gave it.
	Path string
	// Command is always written as a list, and its words may be empty.
	Command []string
)

// Events maps the lifecycle events that have a hook to its function.
func (h Hooks) Events() map[string]string {
	var events map[string]string
	for field, value := range reflect.ValueOf(h).Fields() {
		if value.String() == "" {
			continue
		}
		if events == nil {
			events = map[string]string{}
		}
		events[field.Name] = value.String()
	}
	return events
}
