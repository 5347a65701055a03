package sim

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// schedule is one of EventBridge Scheduler's.
type schedule struct {
	ScheduledTask
	group, name       string
	created, modified time.Time
}

// AddSchedule adds an EventBridge Scheduler schedule that runs a task.
func (s *Sim) AddSchedule(spec ScheduledSpec) *ScheduledTask {
	defer s.enter()()
	target := spec.ecsTarget(s)
	if spec.Universal {
		target["Input"] = string(appendJSON(nil, obj{
			"Cluster": cmp.Or(spec.Cluster, DefaultCluster), "TaskDefinition": spec.TaskDefinition, "Count": 1,
			"LaunchType": "FARGATE", "PropagateTags": when(spec.PropagateTags, "TASK_DEFINITION"),
		}))
		target["Arn"], target["EcsParameters"] = universalRunTask, nil
	}
	c := &schedule{created: s.now, modified: s.now}
	c.group, c.name = spec.place()
	c.sim, c.document = s, treeOf(string(appendJSON(nil, obj{
		"ScheduleExpression": spec.expression(), "ScheduleExpressionTimezone": "Europe/Berlin", "State": spec.state(),
		"Description": "Runs " + c.name, "StartDate": spec.StartDate, "EndDate": spec.EndDate, "ActionAfterCompletion": "NONE",
		"FlexibleTimeWindow": obj{"Mode": "FLEXIBLE", "MaximumWindowInMinutes": 10}, "Target": target,
		"KmsKeyArn": when(spec.KMSKey != "", s.arn("kms", "key/"+spec.KMSKey)),
	})))
	c.remove = func() {
		s.scheduler.schedules = slices.DeleteFunc(s.scheduler.schedules, func(other *schedule) bool { return other == c })
	}
	s.scheduler.schedules = append(s.scheduler.schedules, c)
	return &c.ScheduledTask
}

type schedulerInput struct {
	Name, GroupName, ScheduleGroup, NamePrefix, State, NextToken, MaxResults string
	ScheduleExpression, KmsKeyArn                                            string
	StartDate, EndDate                                                       any
	FlexibleTimeWindow, Target                                               map[string]any
}

func (in *schedulerInput) path() string { return cmp.Or(in.GroupName, "default") + "/" + in.Name }

// schedulerAPI is EventBridge Scheduler.
type schedulerAPI struct {
	sim       *Sim
	schedules []*schedule
}

func (api *schedulerAPI) operations() operations[schedulerInput] {
	return operations[schedulerInput]{
		"ListSchedules":  api.listSchedules,
		"GetSchedule":    api.getSchedule,
		"UpdateSchedule": api.updateSchedule,
	}
}

// readSchedulerRequest gives the operation of a call in Scheduler's REST protocol, and its path,
// query and body as one JSON input.
func readSchedulerRequest(req *http.Request, body string) (op, input string) {
	members := map[string]any{}
	if body != "" && (json.Unmarshal([]byte(body), &members) != nil || members == nil) {
		return "UpdateSchedule", body
	}
	for key, values := range req.URL.Query() {
		members[key] = values[0]
	}
	op = req.Method + " " + req.URL.Path
	if name, named := strings.CutPrefix(req.URL.Path, "/schedules/"); named {
		op, members["Name"] = req.Method+" one", name
	}
	known := map[string]string{"GET /schedules": "ListSchedules", "GET one": "GetSchedule", "PUT one": "UpdateSchedule"}
	return cmp.Or(known[op], req.Method+" "+req.URL.Path), string(must(json.Marshal(members)))
}

func (api *schedulerAPI) needs(op string, in *schedulerInput) []need {
	if in.Name == "" {
		return on("scheduler:"+op, nil, "*")
	}
	needs := append(on("scheduler:"+op, nil, api.sim.arn("scheduler", "schedule/"+in.path())), passRoleTo("scheduler", in.Target)...)
	if key := in.KmsKeyArn; key != "" {
		needs = append(needs, need{"kms:DescribeKey", key, nil}, need{"kms:GenerateDataKey", key, nil}, need{"kms:Decrypt", key, nil})
	}
	return needs
}

func (api *schedulerAPI) schedule(in *schedulerInput) (*schedule, error) {
	for _, c := range api.schedules {
		if c.group+"/"+c.name == in.path() {
			return c, nil
		}
	}
	return nil, &apiError{code: "ResourceNotFoundException", message: "Schedule " + in.Name + " does not exist.", status: http.StatusNotFound}
}

func (c *schedule) summary() obj {
	return obj{
		"Name": c.name, "GroupName": c.group, "Arn": c.sim.arn("scheduler", "schedule/"+c.group+"/"+c.name), "State": c.document["State"],
		"CreationDate": c.created, "LastModificationDate": c.modified, "Target": obj{"Arn": c.document["Target"].(map[string]any)["Arn"]},
	}
}

func (api *schedulerAPI) listSchedules(in *schedulerInput) (obj, error) {
	size, err := strconv.Atoi(cmp.Or(in.MaxResults, "50"))
	if err != nil || size < 1 || size > 100 {
		return nil, refuse("ValidationException", "1 validation error detected: Value at 'maxResults' failed to satisfy constraint: Member must have value between 1 and 100")
	}
	matching := slices.DeleteFunc(slices.Clone(api.schedules), func(c *schedule) bool {
		state := textOf(c.document["State"])
		return cmp.Or(in.ScheduleGroup, c.group) != c.group || cmp.Or(in.State, state) != state || !strings.HasPrefix(c.name, in.NamePrefix)
	})
	matching, next, err := page(matching, in.NextToken, size)
	return obj{"Schedules": mapped(matching, (*schedule).summary), "NextToken": next}, err
}

func (api *schedulerAPI) getSchedule(in *schedulerInput) (obj, error) {
	c, err := api.schedule(in)
	if err != nil {
		return nil, err
	}
	view := c.summary()
	maps.Copy(view, c.document)
	return view, nil
}

// updateSchedule resets whatever the request leaves out, and does not look at the revision.
func (api *schedulerAPI) updateSchedule(in *schedulerInput) (obj, error) {
	s := api.sim
	c, err := api.schedule(in)
	if err = cmp.Or(err, api.checkSchedule(in)); err != nil {
		return nil, err
	}
	if s.caller.Fault == Conflict {
		return nil, &apiError{code: "ConflictException", message: "The schedule is being changed by another request.", status: http.StatusConflict}
	}
	c.document = map[string]any{"State": "ENABLED", "ScheduleExpressionTimezone": "UTC", "ActionAfterCompletion": "NONE"}
	maps.Copy(c.document, treeOf(s.caller.Input))
	for _, member := range []string{"Name", "GroupName", "ClientToken"} {
		delete(c.document, member)
	}
	c.modified = s.now
	c.updates++
	return obj{"ScheduleArn": c.summary()["Arn"]}, nil
}

func (api *schedulerAPI) checkSchedule(in *schedulerInput) error {
	start, end := epoch(in.StartDate), epoch(in.EndDate)
	switch {
	case in.ScheduleExpression == "" || in.FlexibleTimeWindow == nil || in.Target["Arn"] == nil || in.Target["RoleArn"] == nil:
		return refuse("ValidationException", "A schedule needs ScheduleExpression, FlexibleTimeWindow, and a Target with Arn and RoleArn.")
	case !start.IsZero() && start.Before(api.sim.now.Add(-5*time.Minute)):
		return refuse("ValidationException", "The StartDate you specify cannot be earlier than 5 minutes ago.")
	case !end.IsZero() && !cmp.Or(start, api.sim.now).Before(end):
		return refuse("ValidationException", "The StartDate you specify must come before the EndDate.")
	}
	return nil
}
