package cli

import "strings"

// flag describes a flag, and never changes. One that config.KeyOf knows beats that key, and is
// read from invocation.config like it.
type flag struct {
	name string
	// value stands for the value in the help. A switch has none.
	value   string
	usage   string
	repeats bool
	// typedOnly flags have no ECSDEPLOY_ variable, so that nothing inherited can turn them on.
	typedOnly bool
}

func (f *flag) variable() string {
	if f.typedOnly {
		return ""
	}
	return "ECSDEPLOY_" + strings.ToUpper(strings.ReplaceAll(f.name, "-", "_"))
}

// with returns the same flag as one command explains it.
func (f *flag) with(usage string) *flag {
	changed := *f
	changed.usage = usage
	return &changed
}

const pairValue = "NAME=VALUE"

var (
	configFlag = &flag{name: "config", value: "FILE", usage: "the config file (default: ecsdeploy.yaml, if there is one)"}
	envFlag    = &flag{name: "env", value: "NAME", usage: "one of the config's environments"}
	outputFlag = &flag{name: "output", value: "text|json", usage: "the form of the result on standard output (default: text)"}
	debugFlag  = &flag{name: "debug", usage: "log each AWS call, without values"}

	regionFlag     = &flag{name: "region", value: "REGION", usage: "the AWS region"}
	profileFlag    = &flag{name: "profile", value: "NAME", usage: "a profile of the AWS config file"}
	assumeRoleFlag = &flag{name: "assume-role", value: "ARN", usage: "a role to assume"}

	clusterFlag     = &flag{name: "cluster", value: "NAME", usage: "the cluster's name or ARN"}
	serviceFlag     = &flag{name: "service", value: "NAME", repeats: true, usage: "the service's name or ARN; with services: in the config, one of them"}
	applicationFlag = &flag{name: "codedeploy-application", value: "NAME", usage: "the CodeDeploy application (default: found from the service)"}
	groupFlag       = &flag{name: "codedeploy-group", value: "NAME", usage: "the CodeDeploy deployment group (default: found from the service)"}

	templateFlag   = &flag{name: "template", value: "FILE", usage: "the task definition's template, in JSON or YAML; - is standard input"}
	literalFlag    = &flag{name: "literal", usage: "the template is already rendered: it has no placeholders, and ${ is text"}
	baseFlag       = &flag{name: "base", value: "current|latest|FAMILY:N", usage: "a registered revision to start from"}
	revisionFlag   = &flag{name: "revision", value: "FAMILY[:N]", usage: "a registered revision to take as it is"}
	containerFlag  = &flag{name: "container", value: "NAME", usage: "the app container, which gets --image, SSM's variables and --set-env"}
	imageFlag      = &flag{name: "image", value: "[CONTAINER=]REF", repeats: true, usage: "the app container's image, or a named container's"}
	varFlag        = &flag{name: "var", value: pairValue, repeats: true, usage: "the value of the placeholder ${NAME}"}
	varFileFlag    = &flag{name: "var-file", value: "FILE", repeats: true, usage: "such values as dotenv, JSON, YAML, or the outputs of Terraform, CDK or CloudFormation; may be an s3:// URL"}
	ssmPathFlag    = &flag{name: "ssm-path", value: "PATH", repeats: true, usage: "parameters that become environment variables and secrets"}
	setEnvFlag     = &flag{name: "set-env", value: pairValue, repeats: true, usage: "a variable of the app container, over both SSM and the template"}
	setEnvFileFlag = &flag{name: "set-env-file", value: "FILE", repeats: true, usage: "a dotenv file of such variables, beneath --set-env"}
	unsetEnvFlag   = &flag{name: "unset-env", value: "NAME", repeats: true, usage: "a variable or secret to remove from the app container"}

	timeoutFlag        = &flag{name: "timeout", value: "DURATION", usage: "the limit on the rollout, as 15m or seconds (default: 15m plus planned waits)"}
	untilFlag          = &flag{name: "until", value: "serving|stable|finished", usage: "when the release counts as done (default: stable)"}
	watchFlag          = &flag{name: "watch", value: "DURATION", usage: "the least time to keep judging after the rollout; 0 waits for no check that was not asked for"}
	maxFailedTasksFlag = &flag{name: "max-failed-tasks", value: "N", usage: "failed tasks that fail the release; 0 leaves it to AWS (default: 3)"}
	alarmFlag          = &flag{name: "alarm", value: "NAME", repeats: true, usage: "a CloudWatch alarm that fails the release if it begins to ring"}
	judge5xxFlag       = &flag{name: "judge-5xx", usage: "insist on the verdict on errors: the full 8 minutes, which dependants wait for"}
	warnOnlyFlag       = &flag{name: "warn-only", value: "errors|latency|alarms|monitors", repeats: true, usage: "report this check, but never fail on it"}
	onInterruptFlag    = &flag{name: "on-interrupt", value: "revert|detach", usage: "what a signal does to the rollout (default: revert)"}
	onFailureFlag      = &flag{name: "on-failure", value: "revert-all|revert-failed", usage: "what to revert when one of several services fails (default: revert-all)"}
	noRollbackFlag     = &flag{name: "no-rollback", usage: "leave a failed rollout in place"}
	noWaitFlag         = &flag{name: "no-wait", usage: "return as soon as the rollout is under way"}
	pauseFlag          = &flag{name: "pause", usage: "return when a blue/green deployment pauses; promote or abort ends it"}
	dryRunFlag         = &flag{name: "dry-run", usage: "say what would be done, and write nothing"}
	skipUnchangedFlag  = &flag{name: "skip-unchanged", usage: "do nothing if the same definition already serves"}
	hotswapFlag        = &flag{name: "hotswap", typedOnly: true, usage: "for development: replace the tasks at once, with downtime"}

	appSpecFlag          = &flag{name: "appspec", value: "FILE", usage: "a CodeDeploy AppSpec (default: built from the service)"}
	deploymentConfigFlag = &flag{name: "deployment-config", value: "NAME", usage: "a CodeDeploy deployment config in place of the group's"}
	ignoreAlarmsFlag     = &flag{name: "ignore-alarms", usage: "turn the CodeDeploy group's alarms off for this deployment"}
	deploymentFlag       = &flag{name: "deployment", value: "ID", usage: "act on this deployment or not at all"}
)

var (
	// commonFlags suit every command that reads the config and calls AWS.
	commonFlags = []*flag{configFlag, envFlag, varFlag, varFileFlag, regionFlag, profileFlag, assumeRoleFlag, outputFlag, debugFlag}
	// targetFlags name services, and groupFlags their CodeDeploy group.
	targetFlags = []*flag{clusterFlag, serviceFlag}
	groupFlags  = []*flag{applicationFlag, groupFlag}
	// renderFlags make a task definition. Only a command that has them reads config.Definition.
	renderFlags = []*flag{templateFlag, literalFlag, baseFlag, containerFlag, imageFlag, imageFromFlag, ssmPathFlag, setEnvFlag, setEnvFileFlag, unsetEnvFlag}
	policyFlags = []*flag{timeoutFlag, untilFlag, watchFlag, maxFailedTasksFlag}
	// judgingFlags suit the commands that judge a release. Only those read the config's monitors.
	judgingFlags = []*flag{alarmFlag, judge5xxFlag, warnOnlyFlag}
)
