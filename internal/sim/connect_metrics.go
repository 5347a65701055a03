package sim

import (
	"strings"
	"time"
)

// connectMetricOf gives a figure of Service Connect, or nil. A name with no further dimension covers every
// cluster. The callers are not modelled, so a query that names one finds nothing.
func (api *cloudWatchAPI) connectMetricOf(query metricQuery) func(start time.Time) float64 {
	metric, dimensions := query.MetricStat.Metric, map[string]string{}
	for _, d := range metric.Dimensions {
		dimensions[d.Name] = d.Value
	}
	figure, inbound := groupMetrics[metric.MetricName], metric.MetricName == "RequestCount"
	if metric.Namespace != "AWS/ECS" || figure == nil {
		return nil
	}
	name := dimensions[choose(inbound, "DiscoveryName", "TargetDiscoveryName")]
	var services []*Service
	for _, c := range api.sim.ecs.clusters {
		for _, v := range c.services {
			named := inbound && len(dimensions) == 3 && dimensions["ServiceName"] == v.name && dimensions["ClusterName"] == c.name
			if name != "" && v.spec.ServiceConnectPort == name && (len(dimensions) == 1 || named) && v.sets[0].definition.hasAppProtocol() {
				services = append(services, v)
			}
		}
	}
	return func(start time.Time) float64 {
		var total flow
		for _, v := range services {
			total.add(v.meter.counted(0, start), 1)
			total.add(v.meter.counted(1, start), 1)
		}
		return figure(total) * choose(metric.MetricName == latencyMetric, 1000.0, 1)
	}
}

func (d *taskDefinition) hasAppProtocol() bool {
	return strings.Contains(string(d.encoded), `"appProtocol"`)
}
