package sim

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// metricOf gives what a query's metric has counted in a minute, or nil if no metric has exactly its dimensions.
// Any other reads as silence.
func (api *cloudWatchAPI) metricOf(query metricQuery) func(start time.Time) float64 {
	metric, dimensions := query.MetricStat.Metric, map[string]string{}
	for _, d := range metric.Dimensions {
		dimensions[d.Name] = d.Value
	}
	balancer, group := dimensions["LoadBalancer"], api.sim.elb.targetGroups[api.sim.arn("elasticloadbalancing", dimensions["TargetGroup"])]
	switch {
	case metric.Namespace != "AWS/ApplicationELB" || !strings.HasPrefix(balancer, "app/"):
	case len(dimensions) == 1 && balancerMetrics[metric.MetricName] != nil:
		return api.ownErrorsOf(balancer, balancerMetrics[metric.MetricName])
	case len(dimensions) == 2 && group != nil && balancer == group.service.balancer.id():
		if figure := groupMetrics[metric.MetricName]; figure != nil {
			return func(start time.Time) float64 { return figure(group.counted(start)) }
		}
	}
	return nil
}

const latencyMetric = "TargetResponseTime"

var groupMetrics = map[string]func(flow) float64{
	"RequestCount":              func(f flow) float64 { return f.requests },
	"HTTPCode_Target_2XX_Count": func(f flow) float64 { return f.answers - f.errors },
	"HTTPCode_Target_5XX_Count": func(f flow) float64 { return f.errors },
	latencyMetric:               func(f flow) float64 { return f.waited / max(f.answers, 1) },
}

var balancerMetrics = map[string]func(resets, timeouts float64) float64{
	"HTTPCode_ELB_5XX_Count": func(resets, timeouts float64) float64 { return resets + timeouts },
	"HTTPCode_ELB_502_Count": func(resets, _ float64) float64 { return resets },
	"HTTPCode_ELB_504_Count": func(_, timeouts float64) float64 { return timeouts },
}

// ownErrorsOf counts what a load balancer itself answers, for all the services behind it. A 502 comes at once, and a
// 504 after its idle timeout of a minute.
func (api *cloudWatchAPI) ownErrorsOf(balancer string, figure func(resets, timeouts float64) float64) func(start time.Time) float64 {
	var groups []*targetGroup
	for ref, group := range api.sim.elb.targetGroups {
		if ref == group.arn && group.service.balancer.id() == balancer {
			groups = append(groups, group)
		}
	}
	return func(start time.Time) (total float64) {
		for _, group := range groups {
			total += figure(group.counted(start).resets, group.counted(start.Add(-time.Minute)).timeouts)
		}
		return total
	}
}

// published is a datapoint as CloudWatch shows it now; 0 means none. A minute is published in parts, each metric at
// its own pace, until up to two minutes after its end.
func (api *cloudWatchAPI) published(query metricQuery, start time.Time, value float64) float64 {
	s := api.sim
	if value == 0 {
		return 0
	}
	metric := query.MetricStat.Metric
	name := metric.MetricName + strconv.FormatInt(start.Unix(), 10)
	for _, d := range metric.Dimensions {
		if d.Name == "TargetGroup" {
			name = d.Value + name
		}
	}
	delay := time.Duration((1 + newDice(s, name).Float64()*float64(1+count(s.unsure.MetricsSettleLate))) * float64(time.Minute))
	part := min(max(s.now.Sub(start.Add(delay)).Minutes(), 0), 1)
	if metric.MetricName == latencyMetric {
		return math.Ceil(part) * value
	}
	// A steady flow's fractions are carried from minute to minute.
	upTo := func(minute int64) float64 { return math.Floor(value*float64(minute) + 1e-6) }
	minute := start.Unix() / 60 % 1000
	return math.Floor(part * (upTo(minute+1) - upTo(minute)))
}
