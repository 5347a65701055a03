package sim

import (
	"cmp"
	"net/url"
	"path"
	"strconv"
	"strings"
)

// This file says which permissions each call requires. Where AWS's documentation leaves that
// open, a call requires every candidate, so that a policy that passes here passes either way.

func on(action string, context map[string]string, resources ...string) []need {
	return mapped(resources, func(resource string) need { return need{action, resource, context} })
}

func (api *ecsAPI) needs(op string, in *ecsInput) []need {
	s := api.sim
	action, cluster := "ecs:"+op, lastSegment(cmp.Or(in.Cluster, "default"))
	inCluster := map[string]string{"ecs:cluster": s.arn("ecs", "cluster/"+cluster)}
	within := func(kind string, refs ...string) []need {
		return on(action, inCluster, mapped(refs, func(ref string) string {
			return choose(strings.HasPrefix(ref, "arn:"), ref, s.arn("ecs", kind+"/"+cluster+"/"+ref))
		})...)
	}
	switch op {
	case "DescribeServices":
		return within("service", in.Services...)
	case "ListServiceDeployments", "DeleteService", "CreateService":
		return within("service", cmp.Or(in.Service, in.ServiceName))
	case "UpdateService":
		needs := within("service", in.Service)
		if d, err := s.definitions.find(in.TaskDefinition); err == nil {
			needs = append(needs, api.passRoles(d.TaskRoleArn, d.ExecutionRoleArn)...)
		}
		return needs
	case "DescribeServiceDeployments", "DescribeServiceRevisions", "StopServiceDeployment", "ContinueServiceDeployment":
		var needs []need
		for _, arn := range append(append(in.ServiceDeploymentArns, in.ServiceRevisionArns...), in.ServiceDeploymentArn) {
			if _, service, ok := strings.Cut(path.Dir(arn), "/"); ok {
				context := map[string]string{"ecs:cluster": s.arn("ecs", "cluster/"+path.Dir(service))}
				needs = append(needs, on(action, context, s.arn("ecs", "service/"+service), arn)...)
			}
		}
		return needs
	case "RegisterTaskDefinition":
		arn := s.arn("ecs", "task-definition/"+in.Family+":"+strconv.Itoa(len(s.definitions.families[in.Family])+1))
		return append(append(on(action, tagContext(in.Tags), arn), api.passRoles(in.TaskRoleArn, in.ExecutionRoleArn)...), tagOnCreate(op, in, arn)...)
	case "RunTask":
		d, err := s.definitions.find(in.TaskDefinition)
		if err != nil {
			return on(action, inCluster, s.arn("ecs", "task-definition/"+lastSegment(in.TaskDefinition)))
		}
		needs := append(on(action, inCluster, d.arn), api.passRoles(d.TaskRoleArn, d.ExecutionRoleArn)...)
		for _, volume := range in.VolumeConfigurations {
			needs = append(needs, need{"iam:PassRole", volume.ManagedEBSVolume.RoleArn, map[string]string{"iam:passedtoservice": "ecs.amazonaws.com"}})
		}
		return append(needs, tagOnCreate(op, in, s.arn("ecs", "task/"+cluster+"/new"))...)
	case "DescribeTasks":
		return within("task", in.Tasks...)
	case "StopTask":
		return within("task", in.Task)
	case "ListTasks", "ListServices":
		return on(action, inCluster, "*")
	case "TagResource", "UntagResource", "ListTagsForResource":
		return on(action, tagContext(in.Tags), in.ResourceArn)
	default:
		return on(action, nil, "*")
	}
}

func (api *ecsAPI) passRoles(roles ...string) (needs []need) {
	for _, role := range roles {
		if role != "" {
			needs = append(needs, need{"iam:PassRole", api.sim.iam.fullRole(role), map[string]string{"iam:passedtoservice": "ecs-tasks.amazonaws.com"}})
		}
	}
	return needs
}

func tagOnCreate(op string, in *ecsInput, arn string) []need {
	if len(in.Tags) == 0 && in.PropagateTags != "TASK_DEFINITION" {
		return nil
	}
	context := tagContext(in.Tags)
	context["ecs:createaction"] = op
	return on("ecs:TagResource", context, arn)
}

// tagContext gives the condition keys of a request that has these tags.
func tagContext(tags []tag) map[string]string {
	context := map[string]string{}
	for _, t := range tags {
		context["aws:requesttag/"+strings.ToLower(t.Key)] = t.Value
		context["aws:tagkeys"] = strings.TrimPrefix(context["aws:tagkeys"]+"\n"+t.Key, "\n")
	}
	return context
}

func (api *codeDeployAPI) needs(op string, in *codeDeployInput) []need {
	s := api.sim
	action := "codedeploy:" + op
	application := s.arn("codedeploy", "application:"+in.ApplicationName)
	group := func(name string) string { return s.arn("codedeploy", "deploymentgroup:"+in.ApplicationName+"/"+name) }
	config := func(name string) string { return s.arn("codedeploy", "deploymentconfig:"+name) }
	switch op {
	case "CreateDeployment":
		needs := on(action, nil, group(in.DeploymentGroupName))
		if g, err := api.group(in); err == nil {
			needs = append(needs, on("codedeploy:GetDeploymentConfig", nil, config(cmp.Or(in.DeploymentConfigName, g.config)))...)
		}
		if in.OverrideAlarmConfiguration != nil {
			needs = append(needs, on("codedeploy:UpdateDeploymentGroup", nil, group(in.DeploymentGroupName))...)
		}
		return append(needs, need{"codedeploy:RegisterApplicationRevision", application, nil}, need{"codedeploy:GetApplicationRevision", application, nil})
	case "GetDeploymentGroup", "ListDeployments":
		return on(action, nil, group(in.DeploymentGroupName))
	case "BatchGetDeploymentGroups":
		return on(action, nil, mapped(in.DeploymentGroupNames, group)...)
	case "ListDeploymentGroups":
		return on(action, nil, application, group("*"))
	case "GetApplication", "GetApplicationRevision", "BatchGetApplicationRevisions":
		return on(action, nil, application)
	case "ListApplications":
		return on(action, nil, "*")
	case "BatchGetApplications":
		return on(action, nil, s.arn("codedeploy", "application:*"))
	case "GetDeploymentConfig":
		return on(action, nil, config(in.DeploymentConfigName))
	case "GetDeploymentTarget", "StopDeployment", "ContinueDeployment":
		if api.unscoped {
			return on(action, nil, "*")
		}
	}
	var needs []need
	for _, id := range append(in.DeploymentIDs, in.DeploymentID) {
		if d := api.deployments[id]; d != nil {
			needs = append(needs, on(action, nil, s.arn("codedeploy", "deploymentgroup:"+d.group.application+"/"+d.group.name))...)
		}
	}
	return needs
}

func (api *ssmAPI) needs(op string, in *ssmInput) []need {
	names := in.Names
	if len(names) == 0 {
		names = []string{cmp.Or(in.Name, in.Path)}
	}
	return on("ssm:"+op, nil, mapped(names, func(name string) string {
		if p, _ := api.parameter(name); p != nil {
			name = p.name
		}
		return api.parameterARN(name)
	})...)
}

func (api *ecrAPI) needs(op string, in *ecrInput) []need {
	if in.RepositoryName == "" {
		return on("ecr:"+op, nil, "*")
	}
	return on("ecr:"+op, nil, "arn:aws:ecr:"+api.sim.caller.Region+":"+cmp.Or(in.RegistryID, api.sim.account)+":repository/"+in.RepositoryName)
}

func (api *logsAPI) needs(op string, in *logsInput) []need {
	if op == "GetLogEvents" || op == "FilterLogEvents" {
		return on("logs:"+op, nil, "arn:aws:logs:"+api.sim.caller.Region+":"+api.sim.account+":log-group:"+in.group()+":log-stream:"+in.LogStreamName)
	}
	return on("logs:"+op, nil, "*")
}

func (api *stsAPI) needs(op string, in *url.Values) []need {
	if op == "GetCallerIdentity" {
		return nil // no policy can deny it
	}
	return on("sts:"+op, nil, in.Get("RoleArn"))
}

func (api *elbAPI) needs(op string, _ *url.Values) []need {
	return on("elasticloadbalancing:"+op, nil, "*")
}
