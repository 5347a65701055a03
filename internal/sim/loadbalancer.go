package sim

// loadBalancer is how traffic reaches one service.
type loadBalancer struct {
	service *Service
	// container and port are what the load balancer targets.
	container string
	port      int
	groups    []*targetGroup
	// mismatched says that someone pointed the listener away from the PRIMARY set.
	mismatched bool
}

// id is the end of the ARN of the service's load balancer.
func (lb *loadBalancer) id() string {
	return choose(lb.service.spec.NetworkLoadBalancer, "net/", "app/") + lb.service.cluster.name + "/50dc6c495c0c9188"
}

func (lb *loadBalancer) hasAlternate() bool {
	v := lb.service
	return v.controller == byCodeDeploy || v.spec.Strategy != "" && v.spec.Strategy != Rolling
}

// targetGroup is the ARN of the service's target group, or of its alternate if it has one.
func (lb *loadBalancer) targetGroup(alternate bool) string {
	if len(lb.groups) == 0 {
		return ""
	}
	return lb.groups[min(count(alternate), len(lb.groups)-1)].arn
}

func (lb *loadBalancer) listener(kind, name string) string {
	v := lb.service
	return v.sim.arn("elasticloadbalancing", "listener"+kind+"/app/"+v.cluster.name+"/50dc6c495c0c9188/"+v.name+"-"+name)
}

// managedResources names the target groups of Express Mode, or of a Service Gateway.
func (lb *loadBalancer) managedResources() any {
	v := lb.service
	balancer := v.sim.arn("elasticloadbalancing", "loadbalancer/"+lb.id())
	switch {
	case len(lb.groups) == 0:
		return nil
	case v.spec.Express:
		groups := mapped(lb.groups, func(g *targetGroup) obj { return obj{"arn": g.arn, "status": "ACTIVE"} })
		return obj{"ingressPaths": []obj{{"accessType": "PUBLIC", "loadBalancer": obj{"arn": balancer}, "targetGroups": groups}}}
	}
	shared := obj{"loadBalancerArn": balancer, "targetGroupArn": lb.targetGroup(false), "alternateTargetGroupArn": when(lb.hasAlternate(), lb.targetGroup(true))}
	return when(v.spec.GatewayPort != "", obj{"gatewayConnections": []obj{{"portName": v.spec.GatewayPort, "resources": obj{"hostSharedAlb": []obj{shared}}}}})
}

func (lb *loadBalancer) views(alternate bool) []obj {
	v := lb.service
	if lb.port == 0 || v.spec.UnlistedGroups {
		return nil
	}
	balancer := obj{"containerName": lb.container, "containerPort": lb.port}
	if v.spec.ClassicLoadBalancer {
		balancer["loadBalancerName"] = v.name
		return []obj{balancer}
	}
	balancer["targetGroupArn"] = lb.targetGroup(alternate)
	if lb.hasAlternate() && v.controller == byECS {
		balancer["advancedConfiguration"] = obj{
			"alternateTargetGroupArn": lb.targetGroup(true), "roleArn": v.sim.iam.roleARN("ecsInfrastructureRole"),
			"productionListenerRule": lb.listener("-rule", "production"), "testListenerRule": lb.listener("-rule", "test"),
		}
	}
	return []obj{balancer}
}
