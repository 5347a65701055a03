package sim

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// ecsInput has the members of every ECS request that the model reads.
type ecsInput struct {
	Cluster, ClusterName, Service, ServiceName, TaskDefinition, Task string
	Clusters, Services, Tasks, TaskDefinitions, Include              []string

	Family, FamilyPrefix, StartedBy, DesiredStatus, Sort, NextToken string
	MaxResults                                                      *int
	Status                                                          any // a word or a list of them
	CreatedAt                                                       struct{ After, Before float64 }

	DesiredCount              *int
	ForceNewDeployment, Force bool
	DeploymentConfiguration   json.RawMessage

	ServiceDeploymentArn, StopType, HookID, Action string
	ServiceDeploymentArns, ServiceRevisionArns     []string

	placement
	Count                                     *int
	ClientToken, Group, PropagateTags, Reason string
	Overrides                                 json.RawMessage
	VolumeConfigurations                      []volumeConfiguration

	ResourceArn, TaskRoleArn, ExecutionRoleArn string
	Tags                                       []tag
	TagKeys                                    []string
}

// ecsAPI answers the calls about clusters, services and tags, and hands the other calls of ECS on.
type ecsAPI struct {
	sim      *Sim
	clusters map[string]*cluster
}

func (api *ecsAPI) operations() operations[ecsInput] {
	definitions, deployments, tasks := api.sim.definitions, api.sim.deployments, api.sim.tasks
	return operations[ecsInput]{
		"RegisterTaskDefinition":     definitions.registerTaskDefinition,
		"DescribeTaskDefinition":     definitions.describeTaskDefinition,
		"DeregisterTaskDefinition":   definitions.deregisterTaskDefinition,
		"DeleteTaskDefinitions":      definitions.deleteTaskDefinitions,
		"ListTaskDefinitions":        definitions.listTaskDefinitions,
		"ListClusters":               api.listClusters,
		"DescribeClusters":           api.describeClusters,
		"ListServices":               api.listServices,
		"DescribeServices":           api.describeServices,
		"CreateService":              api.createService,
		"UpdateService":              api.updateService,
		"DeleteService":              api.deleteService,
		"ListServiceDeployments":     deployments.listServiceDeployments,
		"DescribeServiceDeployments": deployments.describeServiceDeployments,
		"DescribeServiceRevisions":   deployments.describeServiceRevisions,
		"StopServiceDeployment":      deployments.stopServiceDeployment,
		"ContinueServiceDeployment":  deployments.continueServiceDeployment,
		"ListTasks":                  tasks.listTasks,
		"DescribeTasks":              tasks.describeTasks,
		"RunTask":                    tasks.runTask,
		"StopTask":                   tasks.stopTask,
		"TagResource":                api.tagResource,
		"UntagResource":              api.untagResource,
		"ListTagsForResource":        api.listTagsForResource,
	}
}

func ecsPage[T any](in *ecsInput, member string, items []T, size int) (obj, error) {
	if in.MaxResults != nil {
		if size = *in.MaxResults; size < 1 || size > 100 {
			return nil, invalid("Invalid maxResults: it must be between 1 and 100.")
		}
	}
	items, next, err := page(items, in.NextToken, size)
	return obj{member: items, "nextToken": next}, err
}

func missing(arn string) obj { return obj{"arn": arn, "reason": "MISSING"} }

// ownARN refuses an ARN of another Region or account. A plain name passes.
func (api *ecsAPI) ownARN(ref string) error {
	s := api.sim
	switch parts := strings.Split(ref, ":"); {
	case len(parts) < 6:
		return nil
	case parts[3] != s.region:
		return invalid("Invalid Region in ARN")
	case parts[4] != s.account:
		return invalid("Identifier is for %s. Your accountId is %s", parts[4], s.account)
	default:
		return nil
	}
}

func (api *ecsAPI) cluster(ref string) (*cluster, error) {
	if err := api.ownARN(ref); err != nil {
		return nil, err
	}
	if c := api.clusters[lastSegment(cmp.Or(ref, "default"))]; c != nil {
		return c, nil
	}
	return nil, refuse("ClusterNotFoundException", "Cluster not found.")
}

// lookUp returns a cluster's service, or nil.
func (api *ecsAPI) lookUp(c *cluster, ref string) (*Service, error) {
	if path := strings.Split(ref, "/"); len(path) == 3 && path[1] != c.name {
		return nil, invalid("Service is not within the provided Cluster.")
	}
	return c.services[lastSegment(ref)], api.ownARN(ref)
}

func (api *ecsAPI) service(clusterRef, ref string) (*Service, error) {
	c, err := api.cluster(clusterRef)
	if err != nil {
		return nil, err
	}
	v, err := api.lookUp(c, ref)
	if err == nil && v == nil {
		return nil, refuse("ServiceNotFoundException", "Service not found.")
	}
	return v, err
}

func (api *ecsAPI) activeService(clusterRef, ref string) (*Service, error) {
	v, err := api.service(clusterRef, ref)
	if err == nil && v.status != "ACTIVE" {
		return nil, refuse("ServiceNotActiveException", "Service was not ACTIVE.")
	}
	return v, err
}

func (api *ecsAPI) listClusters(in *ecsInput) (obj, error) {
	arns := mapped(slices.Sorted(maps.Keys(api.clusters)), func(name string) string { return api.clusters[name].arn })
	return ecsPage(in, "clusterArns", arns, 100)
}

func (api *ecsAPI) describeClusters(in *ecsInput) (obj, error) {
	var found, failures []obj
	for _, ref := range in.Clusters {
		if c, err := api.cluster(ref); err == nil {
			found = append(found, obj{"clusterArn": c.arn, "clusterName": c.name, "status": "ACTIVE", "activeServicesCount": len(c.activeServices())})
		} else {
			failures = append(failures, missing(api.sim.arn("ecs", "cluster/"+lastSegment(ref))))
		}
	}
	return obj{"clusters": found, "failures": failures}, nil
}

func (c *cluster) activeServices() []*Service {
	services := slices.SortedFunc(maps.Values(c.services), func(a, b *Service) int { return b.created.Compare(a.created) })
	return slices.DeleteFunc(services, func(v *Service) bool { return v.status == "INACTIVE" })
}

func (api *ecsAPI) listServices(in *ecsInput) (obj, error) {
	c, err := api.cluster(in.Cluster)
	if err != nil {
		return nil, err
	}
	return ecsPage(in, "serviceArns", mapped(c.activeServices(), (*Service).ARN), 10)
}

func (api *ecsAPI) describeServices(in *ecsInput) (obj, error) {
	s := api.sim
	c, err := api.cluster(in.Cluster)
	switch {
	case err != nil:
		return nil, err
	case len(in.Services) == 0:
		return nil, invalid("Services cannot be empty.")
	case len(in.Services) > 10:
		return nil, invalid("service names can have at most 10 items.")
	}
	var found []raw
	var failures []obj
	for i, ref := range in.Services {
		v, err := api.lookUp(c, ref)
		switch {
		case err != nil:
			return nil, err
		case slices.ContainsFunc(in.Services[:i], func(other string) bool { return lastSegment(other) == lastSegment(ref) }):
			return nil, invalid("Malformed request with duplicate service names.")
		case v == nil:
			failures = append(failures, missing(s.arn("ecs", "service/"+c.name+"/"+lastSegment(ref))))
			continue
		}
		view := v.view.describe()
		if !s.caller.asOf.IsZero() {
			view = recall(append(slices.Clip(v.view.past), sighting{view, s.now}), s.caller.asOf)
		}
		if slices.Contains(in.Include, "TAGS") && len(v.tags) > 0 {
			view = slices.Concat(appendJSON([]byte(`{"tags":`), v.tags), raw(","), view[1:])
		}
		found = append(found, view)
	}
	return obj{"services": found, "failures": failures}, nil
}

func (api *ecsAPI) updateService(in *ecsInput) (obj, error) {
	v, err := api.activeService(in.Cluster, in.Service)
	if err != nil {
		return nil, err
	}
	definition := v.sets[0].definition
	if in.TaskDefinition != "" {
		if definition, err = api.sim.definitions.find(in.TaskDefinition); err != nil {
			return nil, clientError("TaskDefinition not found.")
		}
	}
	config, err := v.updatedConfig(in)
	if err != nil {
		return nil, err
	}
	// Nothing may change until nothing can be refused.
	if definition != v.sets[0].definition || in.ForceNewDeployment {
		if err := v.accepts(definition); err != nil {
			return nil, err
		}
	}
	v.view.remember()
	before := v.view.describe()
	v.config = config
	if in.DesiredCount != nil {
		v.desired = *in.DesiredCount
	}
	if err := v.deploy(definition, in.ForceNewDeployment, api.sim.caller.Actor); err != nil {
		return nil, err
	}
	if v.scheduler.wake(); v.spec.StaleReplies {
		return obj{"service": before}, nil
	}
	view := v.view.members()
	delete(view, "currentServiceDeployment")
	return obj{"service": view}, nil
}

func (v *Service) updatedConfig(in *ecsInput) (deploymentConfig, error) {
	switch {
	case in.DesiredCount != nil && v.spec.Daemon:
		return v.config, invalid("The daemon scheduling strategy does not support a desired count for services.")
	case in.DesiredCount != nil && *in.DesiredCount < 0:
		return v.config, invalid("DesiredCount cannot be negative.")
	case in.DeploymentConfiguration == nil:
		return v.config, nil
	case v.spec.Express:
		return v.config, invalid("The deploymentConfiguration of a service that ECS manages cannot be updated.")
	}
	config, err := v.config.merged(in.DeploymentConfiguration)
	if err == nil && config.MaximumPercent <= 100 && v.rebalances() {
		return v.config, invalid("Availability Zone Rebalancing does not support maximumPercent <= 100 %% as deployment configuration.")
	}
	return config, err
}

// createService makes a rolling service with no load balancer, which is what the contract tests need.
func (api *ecsAPI) createService(in *ecsInput) (obj, error) {
	c, err := api.cluster(in.Cluster)
	if err != nil {
		return nil, err
	}
	definition, err := api.sim.definitions.find(in.TaskDefinition)
	if err != nil {
		return nil, clientError("TaskDefinition not found.")
	}
	if !validName.MatchString(in.ServiceName) || in.DesiredCount == nil || *in.DesiredCount < 0 {
		return nil, invalid("A service needs a valid name and a desired count.")
	}
	v, err := api.newService(ServiceSpec{Cluster: c.name, Name: in.ServiceName, Desired: cmp.Or(*in.DesiredCount, None), NoLoadBalancer: true}, definition)
	if err != nil {
		return nil, err
	}
	if v.config, err = v.updatedConfig(in); err != nil {
		delete(c.services, v.name)
		return nil, err
	}
	v.start(v.newSet(definition), api.sim.caller.Actor)
	return obj{"service": v.view.describe()}, nil
}

func (api *ecsAPI) deleteService(in *ecsInput) (obj, error) {
	v, err := api.activeService(in.Cluster, in.Service)
	if err != nil {
		return nil, err
	}
	if v.desired > 0 && !in.Force {
		return nil, invalid("The service cannot be stopped while it is scaled above 0.")
	}
	v.remove(api.sim.caller.Actor)
	return obj{"service": v.view.describe()}, nil
}
