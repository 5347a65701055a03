//go:build aws

package contract

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// This file sends known requests, and asks how CloudWatch counts them. The simulator routes no request.

//go:embed testdata/traffic.py
var trafficScript string

const (
	// Each kind of request has a turn of two minutes. Twenty are sent half a minute into it, so
	// that the load balancer's idle timeout falls into the second.
	turn, sentAfter = 2 * time.Minute, 30 * time.Second

	requests, targetErrors = "RequestCount", "HTTPCode_Target_5XX_Count"
)

var answerMetrics = []string{"HTTPCode_Target_2XX_Count", "HTTPCode_Target_3XX_Count", "HTTPCode_Target_4XX_Count", targetErrors, "TargetResponseTime"}

// requestKind is a path of traffic.py, with what ecsdeploy assumes that its requests count as.
type requestKind struct{ path, assumed string }

func TestHowALoadBalancerCountsRequests(t *testing.T) {
	against(t, func(a *account) {
		group := a.targetGroup(stackName + "-traffic")
		out, err := elb.NewFromConfig(a.config).DescribeLoadBalancers(a.ctx, &elb.DescribeLoadBalancersInput{LoadBalancerArns: group.LoadBalancerArns})
		a.must(err)
		a.serve(ecs.CreateServiceInput{
			LoadBalancers:                 []types.LoadBalancer{{TargetGroupArn: group.TargetGroupArn, ContainerName: new("app"), ContainerPort: aws.Int32(8080)}},
			HealthCheckGracePeriodSeconds: aws.Int32(60),
		})
		kinds := []requestKind{
			{"ok", "2xx, and a time of 0.1"},
			{"error", "the target's 5xx"},
			{"reset", "no class, and 502"},
			{"hang", "no class, and 504 a minute later"},
			{"give-up", "no class, and the balancer's 4xx"},
			{"websocket", "no class, and no 5xx"},
			{"stop", "no class, and 502"},
		}
		start := a.send(*out.LoadBalancers[0].DNSName, kinds, nil)
		stopAt, stopped := start.Add(time.Duration(len(kinds)-1)*turn+sentAfter+3*time.Second), false
		a.watchMetrics("a load balancer", balancerMetrics(group), kinds, start, func() {
			if !stopped && time.Now().After(stopAt) {
				a.update(ecs.UpdateServiceInput{DesiredCount: aws.Int32(0)})
				stopped = true
			}
		})
	})
}

func TestHowServiceConnectCountsRequests(t *testing.T) {
	against(t, func(a *account) {
		a.serve(ecs.CreateServiceInput{ServiceConnectConfiguration: &types.ServiceConnectConfiguration{
			Enabled: true, Namespace: new(stackName), Services: []types.ServiceConnectService{{
				PortName: new("http"), DiscoveryName: a.name, ClientAliases: []types.ServiceConnectClientAlias{{DnsName: a.name, Port: aws.Int32(8080)}},
			}},
		}})
		kinds := []requestKind{
			{"ok", "2xx by the name alone and by the caller, and a time of 100"},
			{"error", "5xx, once each"},
			{"hang", "unknown; the proxy answers 504"},
			{"reset", "unknown; the proxy retries, then answers 503"},
		}
		start := a.send(*a.name+":8080", kinds, &types.ServiceConnectConfiguration{Enabled: true, Namespace: new(stackName)})

		inbound, outbound, cluster := dimension("DiscoveryName", *a.name), dimension("TargetDiscoveryName", *a.name), dimension("ClusterName", stackName)
		server, caller := dimension("ServiceName", *a.name), dimension("ServiceName", *a.name+"-client")
		wanted := metrics{}
		wanted.add("AWS/ECS", "", []string{requests}, inbound)
		wanted.add("AWS/ECS", " by the server", []string{requests}, inbound, server, cluster)
		wanted.add("AWS/ECS", "", answerMetrics, outbound)
		wanted.add("AWS/ECS", " by the caller", answerMetrics[:1], outbound, caller, cluster)
		wanted.add("AWS/ECS", " by the server", answerMetrics[:1], outbound, server, cluster)
		a.watchMetrics("Service Connect", wanted, kinds, start, func() {})
	})
}

// serve starts the check's service as the server of traffic.py, and waits for it.
func (a *account) serve(input ecs.CreateServiceInput) {
	// The security group of web lets the load balancer and other tasks in.
	out, err := a.ecs.DescribeServices(a.ctx, &ecs.DescribeServicesInput{Cluster: a.cluster, Services: []string{"web"}})
	if a.must(err); len(out.Services) == 0 {
		a.Fatalf("there is no service web")
	}
	a.network = out.Services[0].NetworkConfiguration
	input.ServiceName, input.TaskDefinition = a.name, a.registerScript("serve")
	a.Cleanup(func() { // Terraform cannot remove the namespace or the target group while the service drains
		a.removed(nil, ecs.NewServicesInactiveWaiter(a.ecs).Wait(a.ctx, &ecs.DescribeServicesInput{Cluster: a.cluster, Services: []string{*a.name}}, patience))
	})
	a.awaitRelease(a.startService(input), "SUCCESSFUL")
}

// send starts the client, as a service since only those join Service Connect, and returns when its first turn begins.
func (a *account) send(host string, kinds []requestKind, connect *types.ServiceConnectConfiguration) time.Time {
	start := time.Now().Add(5 * time.Minute).Truncate(time.Minute)
	args := []string{"send", host, fmt.Sprint(start.Add(sentAfter).Unix()), fmt.Sprint(turn.Seconds())}
	for _, kind := range kinds {
		args = append(args, kind.path)
	}
	a.startService(ecs.CreateServiceInput{ServiceName: new(*a.name + "-client"), TaskDefinition: a.registerScript(args...), ServiceConnectConfiguration: connect})
	return start
}

func (a *account) registerScript(args ...string) *string {
	input := a.definition("public.ecr.aws/docker/library/python:3-alpine")
	input.Cpu, input.Memory = new("512"), new("1024") // room for Service Connect's proxy
	app := &input.ContainerDefinitions[0]
	app.Command = append([]string{"python", "-c", trafficScript}, args...)
	app.PortMappings[0].Name, app.PortMappings[0].AppProtocol = new("http"), types.ApplicationProtocolHttp
	registered, err := a.tryRegister(input)
	a.must(err)
	return registered.TaskDefinitionArn
}

// watchMetrics reads until five minutes after the last turn. It answers what each kind counted as, and how late.
func (a *account) watchMetrics(source string, wanted metrics, kinds []requestKind, start time.Time, atEachRead func()) {
	a.sleep(time.Until(start))
	last, late, errorsFirst := points{}, map[string]time.Duration{}, false
	for end := start.Add(time.Duration(len(kinds))*turn + 5*time.Minute); time.Now().Before(end); a.sleep(5 * time.Second) {
		atEachRead()
		now := a.readMetrics(wanted, start)
		for at, value := range now {
			if value != last[at] {
				late[at.label] = max(late[at.label], time.Since(time.Unix(at.minute, 0).Add(time.Minute)).Round(time.Second))
			}
			errorsFirst = errorsFirst || (at.label == targetErrors && value > now[point{requests, at.minute}])
		}
		last = now
	}
	if last[point{requests, start.Unix()}] == 0 {
		a.Errorf("no request of the first turn was counted: the client was late, or the dimensions are not those of the model")
	}
	for i, kind := range kinds {
		a.findings.answer(fmt.Sprintf("%s, by minute: 20 times %s (assumed: %s)", source, kind.path, kind.assumed),
			last.describe(start.Add(time.Duration(i)*turn), int(turn/time.Minute)))
	}
	a.findings.answer(source+": the last change after a minute's end (assumed: within 2m)", fmt.Sprint(late))
	a.findings.answer(source+": errors seen before their requests (assumed: possible)", fmt.Sprint(errorsFirst))
}

func (a *account) targetGroup(name string) elbtypes.TargetGroup {
	out, err := elb.NewFromConfig(a.config).DescribeTargetGroups(a.ctx, &elb.DescribeTargetGroupsInput{Names: []string{name}})
	if a.must(err); len(out.TargetGroups) == 0 || len(out.TargetGroups[0].LoadBalancerArns) == 0 {
		a.Fatalf("the target group has no load balancer")
	}
	return out.TargetGroups[0]
}

// metrics are known by their labels in the closing table.
type metrics map[string]*cwtypes.Metric

func (m metrics) add(namespace, suffix string, names []string, dimensions ...cwtypes.Dimension) {
	for _, name := range names {
		m[name+suffix] = &cwtypes.Metric{Namespace: &namespace, MetricName: &name, Dimensions: dimensions}
	}
}

func dimension(name, value string) cwtypes.Dimension {
	return cwtypes.Dimension{Name: &name, Value: &value}
}

func balancerMetrics(group elbtypes.TargetGroup) metrics {
	_, name, _ := strings.Cut(group.LoadBalancerArns[0], ":loadbalancer/")
	arn, balancer, wanted := *group.TargetGroupArn, dimension("LoadBalancer", name), metrics{}
	wanted.add("AWS/ApplicationELB", "", append([]string{requests}, answerMetrics...), balancer, dimension("TargetGroup", arn[strings.LastIndex(arn, ":")+1:]))
	wanted.add("AWS/ApplicationELB", "", []string{"HTTPCode_ELB_4XX_Count", "HTTPCode_ELB_5XX_Count", "HTTPCode_ELB_502_Count", "HTTPCode_ELB_504_Count"}, balancer)
	return wanted
}

type point struct {
	label  string
	minute int64 // Unix time
}

type points map[point]float64

func (a *account) readMetrics(wanted metrics, from time.Time) points {
	input := &cloudwatch.GetMetricDataInput{StartTime: &from, EndTime: new(time.Now().Add(time.Minute))}
	for label, metric := range wanted {
		stat := "Sum"
		if *metric.MetricName == "TargetResponseTime" {
			stat = "Average"
		}
		input.MetricDataQueries = append(input.MetricDataQueries, cwtypes.MetricDataQuery{
			Id: new(fmt.Sprint("m", len(input.MetricDataQueries))), Label: &label, MetricStat: &cwtypes.MetricStat{Metric: metric, Period: aws.Int32(60), Stat: &stat},
		})
	}
	out, err := cloudwatch.NewFromConfig(a.config).GetMetricData(a.ctx, input)
	a.must(err)
	read := points{}
	for _, result := range out.MetricDataResults {
		for i, at := range result.Timestamps {
			read[point{aws.ToString(result.Label), at.Unix()}] = result.Values[i]
		}
	}
	return read
}

// describe gives each metric's values in the n minutes from a time, and leaves out those that have none.
func (p points) describe(from time.Time, n int) string {
	rows := map[string][]float64{}
	for at, value := range p {
		if i := int(at.minute-from.Unix()) / 60; i >= 0 && i < n && value != 0 {
			if rows[at.label] == nil {
				rows[at.label] = make([]float64, n)
			}
			rows[at.label][i] = value
		}
	}
	var parts []string
	for _, label := range slices.Sorted(maps.Keys(rows)) {
		parts = append(parts, fmt.Sprintf("%s %.4g", label, rows[label]))
	}
	return cmp.Or(strings.Join(parts, "; "), "nothing")
}
