package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// AlarmSpec describes a CloudWatch alarm. With only a name, it is a metric alarm that [Sim.SetAlarm] rings.
type AlarmSpec struct {
	Name string
	// ErrorsOf makes it ring two minutes after that service begins to answer over 2% of its requests with 5xx.
	ErrorsOf *Service
	// AnyOf makes it a composite alarm, which rings while any of these, added before it, does.
	AnyOf []string
}

type alarm struct {
	AlarmSpec
	ringing bool
	reason  string
	since   time.Time
}

// AddAlarm makes an alarm that has long been quiet, unless it is a composite of one that rings.
func (s *Sim) AddAlarm(spec AlarmSpec) {
	defer s.enter()()
	s.cloudWatch.addAlarm(spec)
}

func (api *cloudWatchAPI) addAlarm(spec AlarmSpec) {
	api.alarms[spec.Name] = &alarm{AlarmSpec: spec, ringing: len(api.ringing(spec.AnyOf)) > 0, since: api.sim.now.Add(-24 * time.Hour)}
}

// SetAlarm rings or silences an alarm, which it first makes if need be.
func (s *Sim) SetAlarm(name string, ringing bool) {
	defer s.enter()()
	if s.cloudWatch.alarms[name] == nil {
		s.cloudWatch.addAlarm(AlarmSpec{Name: name})
	}
	s.cloudWatch.setAlarm(s.cloudWatch.alarms[name], ringing, "Threshold Crossed: 1 out of the last 1 datapoints was greater than the threshold.")
}

// DeleteAlarm removes an alarm.
func (s *Sim) DeleteAlarm(name string) {
	defer s.enter()()
	delete(s.cloudWatch.alarms, name)
}

func (api *cloudWatchAPI) setAlarm(a *alarm, ringing bool, reason string) {
	if a.ringing != ringing {
		a.ringing, a.since, a.reason = ringing, api.sim.now, choose(ringing, reason, "")
	}
	for _, parent := range api.alarms {
		if slices.Contains(parent.AnyOf, a.Name) {
			api.setAlarm(parent, len(api.ringing(parent.AnyOf)) > 0, api.alarmARN(a.Name)+" transitioned to ALARM")
		}
	}
	for _, c := range api.sim.ecs.clusters {
		for _, v := range c.services {
			if v.inFlight() {
				v.scheduler.wake()
			}
		}
	}
}

// evaluateAlarms has the alarms on a service's errors follow its flow, two minutes behind.
func (m *trafficMeter) evaluateAlarms(now stretch) {
	s, requests := m.service.sim, now.groups[0].requests+now.groups[1].requests
	percent := 100 * (now.groups[0].errors + now.groups[1].errors) / cmp.Or(requests, 1)
	for _, a := range s.cloudWatch.alarms {
		if a.ErrorsOf == m.service {
			s.after(s.timings.minutes(2), func() {
				s.cloudWatch.setAlarm(a, percent > 2, fmt.Sprintf("Threshold Crossed: 1 datapoint [%.1f] was greater than the threshold (2.0).", percent))
			})
		}
	}
}

func (api *cloudWatchAPI) ringing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return api.alarms[name] == nil || !api.alarms[name].ringing })
}

func (api *cloudWatchAPI) alarmARN(name string) string {
	return api.sim.arn("cloudwatch", "alarm:"+name)
}

func (a *alarm) kind() string { return choose(len(a.AnyOf) > 0, "CompositeAlarm", "MetricAlarm") }

func (api *cloudWatchAPI) describeAlarms(in *cloudWatchInput) (obj, error) {
	if len(in.AlarmNames) > 100 || in.MaxRecords > 100 {
		return nil, refuse("ValidationError", "AlarmNames and MaxRecords must be less than or equal to 100.")
	}
	kinds := choose(len(in.AlarmTypes) > 0, in.AlarmTypes, []string{"MetricAlarm"})
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(api.alarms)), func(name string) bool {
		return len(in.AlarmNames) > 0 && !slices.Contains(in.AlarmNames, name) || !slices.Contains(kinds, api.alarms[name].kind())
	})
	names, next, err := page(names, in.NextToken, cmp.Or(in.MaxRecords, 50))
	if err != nil {
		return nil, refuse("InvalidNextToken", "The next token specified is invalid.")
	}
	lists := map[string][]obj{}
	for _, name := range names {
		a := api.alarms[name]
		lists[a.kind()] = append(lists[a.kind()], obj{
			"AlarmName": name, "AlarmArn": api.alarmARN(name), "StateValue": choose(a.ringing, "ALARM", "OK"), "StateReason": a.reason,
			"AlarmRule":                  strings.Join(mapped(a.AnyOf, func(child string) string { return `ALARM("` + child + `")` }), " OR "),
			"StateTransitionedTimestamp": a.since, "StateUpdatedTimestamp": a.since,
		})
	}
	return obj{"MetricAlarms": lists["MetricAlarm"], "CompositeAlarms": lists["CompositeAlarm"], "NextToken": next}, nil
}
