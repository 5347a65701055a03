//go:build moto

package moto

import (
	"errors"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/ecsdeploy/ecsdeploy/e2e/internal/motoserver"
	"github.com/ecsdeploy/ecsdeploy/e2e/internal/process"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/metrics"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/alarm"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/errorrate"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

// moto runs no rollout, so no command gets as far as judging. These tests call the readers.
func TestCloudWatch(t *testing.T) {
	t.Parallel()
	clients := awsapi.New(motoserver.Start(t).AWS())
	t.Run("the counts of a canary, with gaps", func(t *testing.T) { readsTraffic(t, clients) })
	t.Run("an alarm that begins to ring", func(t *testing.T) { readsAlarms(t, clients) })
}

func readsTraffic(t *testing.T, clients *awsapi.Clients) {
	const (
		prefix                = "arn:aws:elasticloadbalancing:us-east-1:123456789012:"
		balancer, blue, green = "app/shop/50dc6c495c0c9188", "targetgroup/blue/73e2d6bc24d8a067", "targetgroup/green/943f017f100becff"
	)
	began := time.Now().Truncate(time.Minute).Add(-10 * time.Minute)
	var data []types.MetricDatum
	put := func(minute int, group, metric string, value float64) {
		data = append(data, types.MetricDatum{
			MetricName: &metric, Value: &value, Timestamp: aws.Time(began.Add(time.Duration(minute) * time.Minute)),
			Dimensions: []types.Dimension{{Name: aws.String("LoadBalancer"), Value: aws.String(balancer)}, {Name: aws.String("TargetGroup"), Value: &group}},
		})
	}
	put(-30, blue, "RequestCount", 1000)
	for _, minute := range []int{1, 2} {
		put(minute, blue, "RequestCount", 900)
		put(minute, green, "RequestCount", 100)
		put(minute, green, "HTTPCode_Target_5XX_Count", 50)
		put(minute, green, "TargetResponseTime", 0.25)
	}
	if _, err := clients.CloudWatch().PutMetricData(t.Context(), &cloudwatch.PutMetricDataInput{
		Namespace: aws.String("AWS/ApplicationELB"), MetricData: data,
	}, func(o *cloudwatch.Options) { o.DisableRequestCompression = true }); err != nil {
		t.Fatal(err)
	}

	group := metrics.Group{Balancer: prefix + "loadbalancer/" + balancer}
	sides, release := metrics.Sides{Groups: metrics.Groups{prefix + blue: group, prefix + green: group}, New: []string{prefix + green}}, traffic.Timeline{Began: began}
	series, err := metrics.ReadSeries(t.Context(), clients, sides.Groups, release.Since(), time.Now())
	if err != nil {
		t.Fatal(err)
	}

	release = series.Fill(release, sides)
	result := errorrate.Judge(release, false)
	process.Equal(t, "the failure", result.Text, "too many requests got a 5xx for 2 minutes: new 50% of 200, old 0% of 1,800")
	process.Equal(t, "the hour before", result.Before, errorrate.Count{Requests: 1000})
	process.Equal(t, "the latency", release.Window().Settled[0].New.Latency, 250*time.Millisecond)
}

func readsAlarms(t *testing.T, clients *awsapi.Clients) {
	name := "shop web/latency"
	if _, err := clients.CloudWatch().PutMetricAlarm(t.Context(), &cloudwatch.PutMetricAlarmInput{
		AlarmName: &name, Namespace: aws.String("shop"), MetricName: aws.String("latency"), Statistic: types.StatisticAverage,
		Period: aws.Int32(60), EvaluationPeriods: aws.Int32(1), Threshold: aws.Float64(1), ComparisonOperator: types.ComparisonOperatorGreaterThanThreshold,
	}); err != nil {
		t.Fatal(err)
	}
	alarms := metrics.NewAlarms(clients)
	quiet, clock, err := alarms.Read(t.Context(), []string{name, "unknown"}, 0)
	if missing, ok := errors.AsType[*metrics.NoAlarmError](err); !ok || missing.Name != "unknown" {
		t.Fatalf("an unknown alarm gave %v", err)
	}
	process.Equal(t, "ringing at first", quiet[0].Ringing, false)
	began := clock.At(time.Now()).Add(-time.Second)

	if _, err := clients.CloudWatch().SetAlarmState(t.Context(), &cloudwatch.SetAlarmStateInput{
		AlarmName: &name, StateValue: types.StateValueAlarm, StateReason: aws.String("too slow"),
	}); err != nil {
		t.Fatal(err)
	}

	states, _, err := alarms.Read(t.Context(), []string{name}, 0)
	if failing, _ := alarm.Judge(states, began, nil); err != nil || len(failing) != 1 || failing[0].Reason != "too slow" {
		t.Errorf("got %+v and %v", states, err)
	}
}
