package iampolicy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Controller is how a service is released.
type Controller int

const (
	Rolling Controller = iota
	// Native is ECS's own blue/green, linear or canary, or any ECS service with lifecycle hooks.
	Native
	CodeDeploy
)

// Needs is what a policy needs to know of one service. A name that is unknown is "*".
type Needs struct {
	Partition, Region, Account string
	Cluster, Name              string
	// ARN is the service's own, if known. An old service's does not hold its cluster.
	ARN string

	Controller         Controller
	Application, Group string
	DeploymentConfigs  []string
	// SearchesGroup is true if nothing but a search of the account may lead to the group.
	SearchesGroup bool
	// PassesAlarms is true if a deployment may have to turn the group's alarms off.
	PassesAlarms bool
	LoadBalanced bool
	// ReadsAlarms and Judges5xx are true for --alarm and --judge-5xx.
	ReadsAlarms, Judges5xx bool

	// Definitions holds what is released, and what a revert or rollback would return to.
	Definitions []*taskdef.Input
	SSMPaths    []string
	// ReplacedPaths are the shared ones that the service leaves out. They are read only to name what it lacks.
	ReplacedPaths []string
	Lookups
	// ListsRevisions is true for --base latest.
	ListsRevisions bool
	RunsTasks      bool
	// PropagatesTags and VolumeRoles are what a one-off task takes over from the service.
	PropagatesTags bool
	VolumeRoles    []string
	// TagsTasks is true if a task step has tags of its own.
	TagsTasks bool
	// Schedule marks an entry of the config's schedules, in place of a service. It runs in ScheduleRoles.
	Schedule      *schedule.Ref
	ScheduleRoles []string
	// ScheduleKey is the customer's KMS key that encrypts the schedule, if any.
	ScheduleKey string
	// ImageSource marks a service that --image-from only reads.
	ImageSource bool
	// Owner is the --service that selects this. Without one, an image source goes with the service of its name.
	Owner string
}

// Options narrows or widens a policy.
type Options struct {
	// Essential leaves out all that a release can do without.
	Essential bool
	// List allows status on a whole cluster. Prune includes it.
	List, Prune bool
	// Hold allows placing and lifting holds.
	Hold bool
	// ReadOnly leaves out every action that could change something.
	ReadOnly bool
}

const (
	optional  = "Optional"
	anything  = "*"
	allAtOnce = "CodeDeployDefault.ECSAllAtOnce"
)

// For gives one policy for all the services, which is compacted if a managed policy could not hold
// it otherwise. The same input gives the same policy.
func For(services []Needs, options Options) *Policy {
	policy := &Policy{Version: "2012-10-17"}
	for _, service := range services {
		g := grants{policy, service}
		switch {
		case service.ImageSource:
			g.imageSource()
		case service.Schedule != nil:
			g.moveSchedule(options)
		default:
			g.release(options)
		}
	}
	if options.ReadOnly {
		policy.keepReads()
	}
	var essential, rest []Statement
	for _, statement := range policy.Statement {
		if !strings.HasPrefix(statement.Sid, optional) {
			essential = append(essential, statement)
		} else if !options.Essential {
			rest = append(rest, statement)
		}
	}
	if policy.Statement = slices.Concat(essential, rest); policy.Size() > MaxManagedSize {
		return policy.compact()
	}
	return policy
}

type grants struct {
	*Policy
	Needs
}

func (g grants) release(options Options) {
	g.definitions()
	g.rollout()
	g.parameters()
	g.lookups()
	g.tasks()
	g.judging()
	g.diagnosis()
	g.checks()
	g.findSchedules()
	g.store(options)
	if options.List || options.Prune {
		g.list()
	}
	if options.Prune {
		g.prune()
	}
}

func (g grants) definitions() {
	read := []string{"ecs:DescribeTaskDefinition"}
	if g.ListsRevisions {
		read = append(read, "ecs:ListTaskDefinitions")
	}
	g.allow("ReadRevisions", read, anything) // AWS has no finer scope for these
	g.allow("RegisterRevisions", []string{"ecs:RegisterTaskDefinition"}, g.families()...)
	g.allow("PassTaskRoles", []string{"iam:PassRole"}, g.roles()...).where("StringEquals", "iam:PassedToService", "ecs-tasks.amazonaws.com")
	g.allow(optional+"TagRevisions", []string{"ecs:TagResource", "ecs:ListTagsForResource"}, g.families()...)
}

func (g grants) rollout() {
	g.allow("ReadServices", []string{"ecs:DescribeServices"}, g.serviceARN())
	if g.Controller == CodeDeploy {
		g.codeDeploy()
		return
	}
	g.allow("UpdateServices", []string{"ecs:UpdateService"}, g.serviceARN())
	sid, writes := optional, []string{"ecs:StopServiceDeployment"}
	if g.Controller == Native {
		sid, writes = "", append(writes, "ecs:ContinueServiceDeployment")
	}
	g.readDeployments(sid, g.serviceARN(), g.Name+"/*")
	g.allow(sid+"SteerDeployments", writes, g.serviceARN(), g.inCluster("service-deployment", g.Name+"/*"))
}

func (g grants) readDeployments(sid, service, deployments string) {
	g.allow(sid+"ReadDeployments", []string{"ecs:ListServiceDeployments", "ecs:DescribeServiceDeployments", "ecs:DescribeServiceRevisions"},
		service, g.inCluster("service-deployment", deployments), g.inCluster("service-revision", deployments))
}

func (g grants) codeDeploy() {
	group := g.resource("codedeploy", "deploymentgroup:"+g.Application+"/"+g.Group)
	application := g.resource("codedeploy", "application:"+g.Application)
	g.allow("CodeDeployGroups", []string{"codedeploy:CreateDeployment", "codedeploy:GetDeployment", "codedeploy:GetDeploymentGroup"}, group)
	// CodeDeploy's guide scopes these to the group, but IAM's reference gives them no resource type.
	g.allow("CodeDeployUnscoped", []string{"codedeploy:GetDeploymentTarget", "codedeploy:StopDeployment", "codedeploy:ContinueDeployment"}, anything)
	g.allow("CodeDeployRevisions", []string{"codedeploy:RegisterApplicationRevision", "codedeploy:GetApplicationRevision"}, application)
	for _, name := range append([]string{allAtOnce}, g.DeploymentConfigs...) { // a rollback goes all at once
		g.allow("CodeDeployConfigs", []string{"codedeploy:GetDeploymentConfig"}, g.resource("codedeploy", "deploymentconfig:"+name))
	}
	g.allow(optional+"CodeDeployHistory", []string{"codedeploy:ListDeployments", "codedeploy:BatchGetDeployments"}, group)
	if g.SearchesGroup {
		g.allow("CodeDeployUnscoped", []string{"codedeploy:ListApplications"}, anything)
		g.allow("FindCodeDeployGroups", []string{
			"codedeploy:BatchGetApplications", "codedeploy:ListDeploymentGroups",
			"codedeploy:BatchGetDeploymentGroups", "codedeploy:GetDeploymentGroup",
		}, g.resource("codedeploy", "application:*"), g.resource("codedeploy", "deploymentgroup:*"))
	}
	if g.PassesAlarms {
		g.allow(optional+"PassAlarms", []string{"codedeploy:UpdateDeploymentGroup"}, group)
	}
}

func (g grants) parameters() {
	for _, path := range g.SSMPaths {
		g.allow("ReadParameterPaths", []string{"ssm:GetParametersByPath"}, g.parameter(g.Region, path), g.below(path))
	}
	for _, path := range g.ReplacedPaths {
		g.allow(optional+"ReadReplacedParameterPaths", []string{"ssm:GetParametersByPath"}, g.parameter(g.Region, path), g.below(path))
	}
	for _, name := range g.Parameters {
		g.allow("ReadParameters", []string{"ssm:GetParameters"}, g.parameter(g.Region, name))
	}
}

func (g grants) tasks() {
	sid := optional
	if g.RunsTasks {
		sid = ""
		g.allow("RunTasks", []string{"ecs:RunTask"}, g.families()...).where("ArnLike", "ecs:cluster", g.clusterARN())
		g.allow("StopTasks", []string{"ecs:StopTask"}, g.inCluster("task", "*"))
		g.allow("PassVolumeRoles", []string{"iam:PassRole"}, g.VolumeRoles...).where("StringEquals", "iam:PassedToService", "ecs.amazonaws.com")
	}
	if g.RunsTasks && (g.PropagatesTags || g.TagsTasks) {
		g.allow(optional+"TagTasks", []string{"ecs:TagResource"}, g.inCluster("task", "*")).where("StringEquals", "ecs:CreateAction", "RunTask")
	}
	g.readTasks(sid)
}

func (g grants) readTasks(sid string) {
	g.allow(sid+"ListTasks", []string{"ecs:ListTasks"}, anything).where("ArnLike", "ecs:cluster", g.clusterARN())
	g.allow(sid+"ReadTasks", []string{"ecs:DescribeTasks"}, g.inCluster("task", "*"))
}

// judging has no finer scope: AWS shows a composite alarm only to a grant on all alarms.
func (g grants) judging() {
	if g.ReadsAlarms {
		g.allow("JudgeReleases", []string{"cloudwatch:DescribeAlarms"}, anything)
	}
	sid := optional + "Unscoped"
	if g.Judges5xx {
		sid = "JudgeReleases"
	}
	g.allow(sid, []string{"cloudwatch:GetMetricData", "elasticloadbalancing:DescribeTargetGroups"}, anything)
}

func (g grants) diagnosis() {
	for _, def := range g.Definitions {
		for _, group := range preflight.LogGroups(def, g.Region) {
			g.readLogs(group.Name, group.Region)
		}
		for _, container := range def.ContainerDefinitions {
			output, _ := taskdef.FireLensOf(container)
			if group, region := output.Group(); group != "" {
				g.readLogs(group, cmp.Or(region, g.Region))
			}
		}
	}
	if g.LoadBalanced {
		g.allow(optional+"Unscoped", []string{"elasticloadbalancing:DescribeTargetHealth"}, anything)
	}
}

func (g grants) readLogs(group, region string) {
	g.allow(optional+"ReadLogs", []string{"logs:GetLogEvents", "logs:FilterLogEvents"}, g.resourceIn("logs", region, g.Account, "log-group:"+group+":*"))
}

func (g grants) checks() {
	var paths []string
	for _, path := range g.SSMPaths { // any parameter there may become a secret
		paths = append(paths, g.below(path))
	}
	g.allow(optional+"CheckParameterPaths", []string{"ssm:GetParameters"}, paths...)
	g.checkImages()
	g.allow(optional+"CheckRoles", []string{"iam:SimulatePrincipalPolicy"}, g.ScheduleRoles...)
	for _, def := range g.Definitions {
		g.allow(optional+"CheckRoles", []string{"iam:SimulatePrincipalPolicy"}, g.roleARNs(def.ExecutionRoleArn)...)
		if len(preflight.LogGroups(def, g.Region)) > 0 {
			g.allow(optional+"Unscoped", []string{"logs:DescribeLogGroups"}, anything)
		}
		for _, secret := range preflight.Secrets(def) {
			if secret.Managed != "" { // a partial ARN lacks the hyphen and the six characters after it
				g.allow(optional+"DescribeSecrets", []string{"secretsmanager:DescribeSecret"}, secret.Managed, secret.Managed+"-??????")
			}
			if resource := g.parameter(secret.Region, secret.Parameter); secret.Parameter != "" && !isCovered(resource, paths) {
				g.allow(optional+"CheckSecrets", []string{"ssm:GetParameters"}, resource)
			}
		}
	}
}

func (g grants) checkImages() {
	for _, def := range g.Definitions {
		for _, container := range def.ContainerDefinitions {
			if image, ok := preflight.ParseECR(aws.ToString(container.Image)); ok {
				g.allow(optional+"CheckImages", []string{"ecr:DescribeImages"}, g.resourceIn("ecr", image.Region, image.Account, "repository/"+image.Repository))
				g.allow(optional+"Unscoped", []string{"ecr:DescribePullThroughCacheRules"}, anything)
			}
		}
	}
}

func isCovered(resource string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return open && strings.HasPrefix(resource, prefix)
	})
}

func (g grants) list() {
	g.allow("ListServices", []string{"ecs:ListServices"}, anything).where("ArnLike", "ecs:cluster", g.clusterARN())
	g.allow("ReadServices", []string{"ecs:DescribeServices"}, g.inCluster("service", "*"))
	g.readDeployments(optional, g.inCluster("service", "*"), "*")
}

// prune must see whatever in the cluster uses a revision.
func (g grants) prune() {
	g.allow("PruneRevisions", []string{"ecs:ListTaskDefinitions", "ecs:DeregisterTaskDefinition"}, anything)
	g.readTasks("")
}
