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
	requestsMetric = "RequestCount"
	errorsMetric   = "HTTPCode_Target_5XX_Count"
	latencyMetric  = "TargetResponseTime"
	// The load balancer's own answers have no target group.
	balancerErrorsMetric = "HTTPCode_ELB_5XX_Count"
	timeoutsMetric       = "HTTPCode_ELB_504_Count"

	queriesPerCall = 500
)

var answerMetrics = []string{"HTTPCode_Target_2XX_Count", "HTTPCode_Target_3XX_Count", "HTTPCode_Target_4XX_Count", errorsMetric}

// metric is one of a target group, or of a load balancer if group is empty.
type metric struct{ balancer, group, name string }

// Series is what one read showed of some target groups and their load balancers. It is never changed.
type Series struct {
	// Clock is AWS's, and Now its time of the read.
	Clock Clock
	Now   time.Time

	// points has each metric's values by the Unix time of their minute.
	points map[metric]map[int64]float64
}

// ReadSeries reads any stretch of the two weeks for which CloudWatch keeps minutes.
func ReadSeries(ctx context.Context, clients *awsapi.Clients, groups Groups, from, to time.Time) (*Series, error) {
	series := &Series{points: map[metric]map[int64]float64{}}
	var wanted []metric
	want := func(m metric) {
		if series.points[m] == nil {
			wanted, series.points[m] = append(wanted, m), map[int64]float64{}
		}
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		balancer := groups[group].Balancer
		for _, name := range append([]string{requestsMetric, latencyMetric}, answerMetrics...) {
			want(metric{balancer, group, name})
		}
		want(metric{balancer, "", balancerErrorsMetric})
		want(metric{balancer, "", timeoutsMetric})
	}
	for batch := range slices.Chunk(wanted, queriesPerCall) {
		if err := series.read(ctx, clients, batch, from, to); err != nil {
			return nil, err
		}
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
	_, balancer, _ := strings.Cut(m.balancer, ":loadbalancer/")
	dimensions, stat := []types.Dimension{{Name: aws.String("LoadBalancer"), Value: &balancer}}, "Sum"
	if m.group != "" {
		dimensions = append(dimensions, types.Dimension{Name: aws.String("TargetGroup"), Value: aws.String(m.group[strings.LastIndexByte(m.group, ':')+1:])})
	}
	if m.name == latencyMetric {
		stat = "Average"
	}
	return types.MetricDataQuery{Id: &id, MetricStat: &types.MetricStat{
		Period: aws.Int32(60), Stat: &stat,
		Metric: &types.Metric{Namespace: aws.String("AWS/ApplicationELB"), MetricName: &m.name, Dimensions: dimensions},
	}}
}

// Fill gives a release its minutes, from its baseline until its Now. A zero Now means the time of the read.
func (s *Series) Fill(release traffic.Release, sides Sides) traffic.Release {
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
			if !start.Before(release.Began) && (len(sides.New) == 0 || slices.Contains(sides.New, arn)) {
				side = &minute.New
			}
			*side = side.Add(s.load(group.Balancer, arn, start))
		}
		for balancer := range balancers {
			minute.BalancerErrors += s.count(metric{balancer, "", balancerErrorsMetric}, start)
			minute.Timeouts += s.count(metric{balancer, "", timeoutsMetric}, start)
		}
		release.Minutes = append(release.Minutes, minute)
	}
	return release
}

func (s *Series) load(balancer, group string, start time.Time) traffic.Load {
	load := traffic.Load{
		Requests: s.count(metric{balancer, group, requestsMetric}, start), Errors: s.count(metric{balancer, group, errorsMetric}, start),
		Latency: time.Duration(s.points[metric{balancer, group, latencyMetric}][start.Unix()] * float64(time.Second)),
	}
	for _, name := range answerMetrics {
		load.Answers += s.count(metric{balancer, group, name}, start)
	}
	return load
}

func (s *Series) count(m metric, start time.Time) int {
	return int(math.Round(s.points[m][start.Unix()]))
}
