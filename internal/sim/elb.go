package sim

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strconv"
)

// elbAPI is Elastic Load Balancing.
type elbAPI struct {
	sim          *Sim
	targetGroups map[string]*targetGroup // by name and by ARN
}

func (api *elbAPI) operations() operations[url.Values] {
	return operations[url.Values]{
		"DescribeTargetGroups": api.describeTargetGroups,
		"DescribeTargetHealth": api.describeTargetHealth,
	}
}

// targetGroup is one of the groups that a service's tasks register in.
type targetGroup struct {
	service   *Service
	name, arn string
}

func (api *elbAPI) addTargetGroups(v *Service) {
	if v.balancer.port == 0 || v.spec.ClassicLoadBalancer {
		return
	}
	names := []string{v.name}
	if v.balancer.hasAlternate() {
		names = []string{v.name + "-blue", v.name + "-green"}
	}
	for _, name := range names {
		if v.cluster.name != DefaultCluster {
			name = v.cluster.name + "-" + name
		}
		id := sha256.Sum256([]byte(name))
		group := &targetGroup{v, name, api.sim.arn("elasticloadbalancing", fmt.Sprintf("targetgroup/%s/%x", name, id[:8]))}
		v.balancer.groups, api.targetGroups[name], api.targetGroups[group.arn] = append(v.balancer.groups, group), group, group
	}
}

var errNoTargetGroup = refuse("TargetGroupNotFound", "One or more target groups not found")

// formList reads a list in the query protocol.
func formList(in *url.Values, name string) (items []string) {
	for n := 1; in.Has(name + ".member." + strconv.Itoa(n)); n++ {
		items = append(items, in.Get(name+".member."+strconv.Itoa(n)))
	}
	return items
}

func (api *elbAPI) describeTargetGroups(in *url.Values) (obj, error) {
	refs := append(formList(in, "TargetGroupArns"), formList(in, "Names")...)
	if len(refs) == 0 {
		for ref, group := range api.targetGroups {
			if ref == group.arn {
				refs = append(refs, ref)
			}
		}
	}
	var groups []obj
	for _, ref := range refs {
		group := api.targetGroups[ref]
		if group == nil {
			return nil, errNoTargetGroup
		}
		v := group.service
		var balancers []string
		for _, set := range v.sets {
			if v.controller == byECS || set.attached && set.targetGroup() == group.arn {
				balancers = []string{api.sim.arn("elasticloadbalancing", "loadbalancer/"+v.balancer.id())}
			}
		}
		groups = append(groups, obj{
			"TargetGroupArn": group.arn, "TargetGroupName": group.name, "Protocol": choose(v.spec.NetworkLoadBalancer, "TCP", "HTTP"), "Port": v.balancer.port,
			"ProtocolVersion": when(!v.spec.NetworkLoadBalancer, choose(v.meter.load.GRPC, "GRPC", "HTTP1")),
			"TargetType":      choose(v.awsvpc, "ip", "instance"), "LoadBalancerArns": balancers,
			"HealthCheckEnabled": true, "HealthCheckPath": "/health", "HealthCheckIntervalSeconds": 30, "HealthCheckTimeoutSeconds": 5,
			"HealthyThresholdCount": 5, "UnhealthyThresholdCount": 2, "Matcher": obj{"HttpCode": "200"},
		})
	}
	return obj{"TargetGroups": groups}, nil
}

func (api *elbAPI) describeTargetHealth(in *url.Values) (obj, error) {
	group := api.targetGroups[in.Get("TargetGroupArn")]
	if group == nil || group.arn != in.Get("TargetGroupArn") {
		return nil, errNoTargetGroup
	}
	var targets []obj
	for _, set := range group.service.sets {
		for _, t := range set.tasks {
			if set.targetGroup() == group.arn && (t.status == "RUNNING" || t.status == "DEACTIVATING") {
				targets = append(targets, t.targetView())
			}
		}
	}
	return obj{"TargetHealthDescriptions": targets}, nil
}

func (t *task) targetView() obj {
	state, reason, description := "healthy", "", ""
	switch {
	case t.stopping:
		state, reason, description = "draining", "Target.DeregistrationInProgress", "Target deregistration is in progress"
	case !t.set.attached:
		state, reason, description = "unused", "Target.NotInUse", "Target group is not configured to receive traffic from the load balancer"
	case !t.checked:
		state, reason, description = "initial", "Elb.InitialHealthChecking", "Initial health checks in progress"
	case !t.ready:
		state, reason, description = "unhealthy", "Target.ResponseCodeMismatch", "Health checks failed with these codes: [500]"
	}
	v := t.set.service
	return obj{
		"Target":       obj{"Id": choose(v.awsvpc, t.address, "i-"+t.id[:17]), "Port": v.balancer.port},
		"TargetHealth": obj{"State": state, "Reason": reason, "Description": description},
	}
}
