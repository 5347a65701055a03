package sim

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"time"
)

type cloudWatchInput struct {
	AlarmNames, AlarmTypes []string
	MaxRecords             int
	NextToken              string

	MetricDataQueries  []metricQuery
	StartTime, EndTime float64
	ScanBy             string
}

type metricQuery struct {
	ID         string
	MetricStat *struct {
		Metric struct {
			Namespace, MetricName string
			Dimensions            []struct{ Name, Value string }
		}
		Period int
		Stat   string
	}
}

// cloudWatchAPI is CloudWatch's alarms and metrics.
type cloudWatchAPI struct {
	sim    *Sim
	alarms map[string]*alarm
}

func (api *cloudWatchAPI) operations() operations[cloudWatchInput] {
	return operations[cloudWatchInput]{
		"DescribeAlarms": api.describeAlarms,
		"GetMetricData":  api.getMetricData,
	}
}

func (api *cloudWatchAPI) needs(op string, in *cloudWatchInput) []need {
	if len(in.AlarmNames) == 0 || slices.Contains(in.AlarmTypes, "CompositeAlarm") {
		return on("cloudwatch:"+op, nil, "*")
	}
	return on("cloudwatch:"+op, nil, mapped(in.AlarmNames, api.alarmARN)...)
}

var queryID = regexp.MustCompile(`^[a-z][a-zA-Z0-9_]*$`)

func (api *cloudWatchAPI) getMetricData(in *cloudWatchInput) (obj, error) {
	start, end := time.Unix(int64(in.StartTime), 0).Truncate(time.Minute), time.Unix(int64(in.EndTime), 0)
	switch {
	case len(in.MetricDataQueries) == 0 || len(in.MetricDataQueries) > 500:
		return nil, refuse("ValidationError", "The collection MetricDataQueries must have a size from 1 to 500.")
	case !start.Before(end):
		return nil, refuse("ValidationError", "The parameter StartTime must be less than parameter EndTime.")
	}
	var results []obj
	ids := map[string]bool{}
	for _, query := range in.MetricDataQueries {
		switch stat := query.MetricStat; {
		case !queryID.MatchString(query.ID) || ids[query.ID]:
			return nil, refuse("ValidationError", "The value %s for parameter MetricDataQueries.member.Id is not valid, or not unique.", query.ID)
		case stat == nil || stat.Period != 60 || stat.Stat != choose(stat.Metric.MetricName == latencyMetric, "Average", "Sum"):
			return nil, refuse("UnknownOperationException", "The simulator models only the Sum of a count, and the Average of a time, over 60 seconds.")
		}
		ids[query.ID] = true

		var times []raw
		var values []raw
		counted, metric := api.metricOf(query), query.MetricStat.Metric.MetricName
		if counted == nil {
			counted = api.connectMetricOf(query)
		}
		for minute := start; counted != nil && minute.Before(end) && minute.Before(api.sim.now); minute = minute.Add(time.Minute) {
			if value := api.published(query, minute, counted(minute)); value > 0 {
				times, values = append(times, appendJSON(nil, minute)), append(values, strconv.AppendFloat(nil, value, 'f', -1, 64))
			}
		}
		if cmp.Or(in.ScanBy, "TimestampDescending") == "TimestampDescending" {
			slices.Reverse(times)
			slices.Reverse(values)
		}
		results = append(results, obj{
			"Id": query.ID, "Label": metric, "StatusCode": "Complete", "Timestamps": times, "Values": append([]raw{}, values...),
		})
	}
	return obj{"MetricDataResults": results}, nil
}
