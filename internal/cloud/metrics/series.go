package metrics

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

const (
	balancerNamespace = "AWS/ApplicationELB"
	connectNamespace  = "AWS/ECS"

	requestsMetric = "RequestCount"
	errorsMetric   = "HTTPCode_Target_5XX_Count"
	latencyMetric  = "TargetResponseTime"
	// The load balancer's own answers have no target group.
	balancerErrorsMetric = "HTTPCode_ELB_5XX_Count"
	timeoutsMetric       = "HTTPCode_ELB_504_Count"

	queriesPerCall = 500
)

var answerMetrics = []string{"HTTPCode_Target_2XX_Count", "HTTPCode_Target_3XX_Count", "HTTPCode_Target_4XX_Count", errorsMetric}

type metric struct {
	namespace, name string
	// dimensions ends with empty ones.
	dimensions [3]dimension
}

type dimension struct{ name, value string }

func balancerMetric(arn, name string) metric {
	_, balancer, _ := strings.Cut(arn, ":loadbalancer/")
	return metric{namespace: balancerNamespace, name: name, dimensions: [3]dimension{{"LoadBalancer", balancer}}}
}

// metric names a metric of the target group with this ARN.
func (g Group) metric(arn, name string) metric {
	if g.Balancer == "" {
		return g.answers(name)
	}
	m := balancerMetric(g.Balancer, name)
	m.dimensions[1] = dimension{"TargetGroup", arn[strings.LastIndexByte(arn, ':')+1:]}
	return m
}

// Series is what one read showed of some target groups and their load balancers. It is never changed.
type Series struct {
	// Clock is AWS's, and Now its time of the read.
	Clock Clock
	Now   time.Time

	// points has each metric's values by the Unix time of their minute.
	points map[metric]map[int64]float64
	shared map[Endpoint]bool
}

// ReadSeries reads any stretch of the two weeks for which CloudWatch keeps minutes.
func ReadSeries(ctx context.Context, clients *awsapi.Clients, groups Groups, from, to time.Time) (*Series, error) {
	series := &Series{points: map[metric]map[int64]float64{}, shared: map[Endpoint]bool{}}
	var wanted []metric
	want := func(m metric) {
		if series.points[m] == nil {
			wanted, series.points[m] = append(wanted, m), map[int64]float64{}
		}
	}
	for _, arn := range slices.Sorted(maps.Keys(groups)) {
		group := groups[arn]
		for _, name := range append([]string{latencyMetric}, answerMetrics...) {
			want(group.metric(arn, name))
		}
		if group.Balancer == "" {
			own, all := group.requests()
			want(own)
			want(all)
			continue
		}
		want(group.metric(arn, requestsMetric))
		want(balancerMetric(group.Balancer, balancerErrorsMetric))
		want(balancerMetric(group.Balancer, timeoutsMetric))
	}
	for batch := range slices.Chunk(wanted, queriesPerCall) {
		if err := series.read(ctx, clients, batch, from, to); err != nil {
			return nil, err
		}
	}
	for _, group := range groups {
		series.shared[group.Endpoint] = series.isShared(group.Endpoint)
	}
	return series, nil
}

func (s *Series) read(ctx context.Context, clients *awsapi.Clients, batch []metric, from, to time.Time) error {
	in, asked := &cloudwatch.GetMetricDataInput{StartTime: &from, EndTime: &to}, map[string]metric{}
	for i, m := range batch {
		id := fmt.Sprint("m", i)
		asked[id], in.MetricDataQueries = m, append(in.MetricDataQueries, m.query(id))
	}
	for pages := cloudwatch.NewGetMetricDataPaginator(clients.CloudWatch(), in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		if s.Now.IsZero() { // a minute is settled only if it was so for the first page
			s.Clock = clockOf(page.ResultMetadata)
			s.Now = s.Clock.At(time.Now())
		}
		for _, result := range page.MetricDataResults {
			m, known := asked[aws.ToString(result.Id)]
			continues := result.StatusCode == types.StatusCodePartialData && pages.HasMorePages()
			if !known || (result.StatusCode != types.StatusCodeComplete && !continues) {
				return fmt.Errorf("cloudwatch:GetMetricData answers %s for the metric %s", result.StatusCode, m.name)
			}
			for i, start := range result.Timestamps[:min(len(result.Timestamps), len(result.Values))] {
				s.points[m][start.Unix()] = result.Values[i]
			}
		}
	}
	return nil
}

func (m metric) query(id string) types.MetricDataQuery {
	var dimensions []types.Dimension
	for _, d := range m.dimensions {
		if d.name != "" {
			dimensions = append(dimensions, types.Dimension{Name: &d.name, Value: &d.value})
		}
	}
	stat := "Sum"
	if m.name == latencyMetric {
		stat = "Average"
	}
	return types.MetricDataQuery{Id: &id, MetricStat: &types.MetricStat{
		Period: aws.Int32(60), Stat: &stat,
		Metric: &types.Metric{Namespace: &m.namespace, MetricName: &m.name, Dimensions: dimensions},
	}}
}

// Fill gives a release its minutes, from its baseline until its Now. A zero Now means the time of the read.
func (s *Series) Fill(release traffic.Timeline, sides Sides) traffic.Timeline {
	if release.Now.IsZero() {
		release.Now = s.Now
	}
	balancers := map[string]bool{}
	for _, group := range sides.Groups {
		balancers[group.Balancer] = true
	}
	release.Minutes = nil
	for start := release.Since().Truncate(time.Minute); start.Before(release.Now); start = start.Add(time.Minute) {
		minute := traffic.Minute{Start: start}
		for arn, group := range sides.Groups {
			side := &minute.Old
			if !start.Before(release.Began) && (len(sides.New) == 0 || group.Balancer == "" || slices.Contains(sides.New, arn)) {
				side = &minute.New
			}
			*side = side.Add(s.load(group, arn, start))
		}
		for balancer := range balancers {
			minute.BalancerErrors += s.count(balancerMetric(balancer, balancerErrorsMetric), start)
			minute.Timeouts += s.count(balancerMetric(balancer, timeoutsMetric), start)
		}
		release.Minutes = append(release.Minutes, minute)
	}
	return release
}

func (s *Series) load(group Group, arn string, start time.Time) (load traffic.Load) {
	if s.shared[group.Endpoint] {
		return load
	}
	for _, name := range answerMetrics {
		load.Answers += s.count(group.metric(arn, name), start)
	}
	unit := time.Second
	load.Requests, load.Errors = s.count(group.metric(arn, requestsMetric), start), s.count(group.metric(arn, errorsMetric), start)
	if group.Balancer == "" { // nothing else witnesses a request with no answer
		own, _ := group.requests()
		unit, load.Requests, load.Received = time.Millisecond, load.Answers, s.count(own, start)
	}
	load.Latency = time.Duration(s.points[group.metric(arn, latencyMetric)][start.Unix()] * float64(unit))
	return load
}

func (s *Series) count(m metric, start time.Time) int {
	return int(math.Round(s.points[m][start.Unix()]))
}
