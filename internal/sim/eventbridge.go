package sim

import (
	"cmp"
	"slices"
	"strings"
)

type rule struct {
	bus, name, managedBy string
	disabled             bool
	targets              []*ScheduledTask
}

// AddRule adds an EventBridge rule that runs a task, or a further target to a rule.
func (s *Sim) AddRule(spec ScheduledSpec) *ScheduledTask {
	defer s.enter()()
	bus, name := spec.place()
	if !s.eventBridge.hasBus(bus) {
		s.eventBridge.buses = append(s.eventBridge.buses, bus)
	}
	r, err := s.eventBridge.rule(&eventsInput{EventBusName: bus, Rule: name})
	if err != nil {
		r = &rule{bus: bus, name: name, managedBy: spec.ManagedBy, disabled: spec.Disabled}
		s.eventBridge.rules = append(s.eventBridge.rules, r)
	}
	target := spec.ecsTarget(s)
	target["Id"] = cmp.Or(spec.Target, "task")
	return s.eventBridge.putTarget(r, treeOf(string(appendJSON(nil, target))))
}

type eventsInput struct {
	EventBusName, Rule, TargetArn, NextToken string
	// Name is what DescribeRule calls the Rule.
	Name    string
	Limit   int
	Targets []map[string]any
}

// bus takes a name or an ARN.
func (in *eventsInput) bus() string {
	if _, name, isARN := strings.Cut(in.EventBusName, ":event-bus/"); isARN {
		return name
	}
	return cmp.Or(in.EventBusName, "default")
}

// eventBridgeAPI is EventBridge's buses and rules.
type eventBridgeAPI struct {
	sim   *Sim
	buses []string
	rules []*rule
}

func (api *eventBridgeAPI) operations() operations[eventsInput] {
	return operations[eventsInput]{
		"DescribeRule":          api.describeRule,
		"ListEventBuses":        api.listEventBuses,
		"ListRuleNamesByTarget": api.listRuleNamesByTarget,
		"ListTargetsByRule":     api.listTargetsByRule,
		"PutTargets":            api.putTargets,
	}
}

func (api *eventBridgeAPI) needs(op string, in *eventsInput) []need {
	if in.Rule = cmp.Or(in.Rule, in.Name); in.Rule == "" {
		return on("events:"+op, nil, "*")
	}
	needs := on("events:"+op, nil, api.sim.arn("events", "rule/"+strings.TrimPrefix(in.bus()+"/"+in.Rule, "default/")))
	for _, target := range in.Targets {
		needs = append(needs, passRoleTo("events", target)...)
	}
	return needs
}

func (api *eventBridgeAPI) hasBus(name string) bool {
	return name == "default" || slices.Contains(api.buses, name)
}

func (api *eventBridgeAPI) checkBus(in *eventsInput) error {
	if !api.hasBus(in.bus()) {
		return refuse("ResourceNotFoundException", "Event bus %s does not exist.", in.bus())
	}
	return nil
}

func (api *eventBridgeAPI) rule(in *eventsInput) (*rule, error) {
	for _, r := range api.rules {
		if r.bus == in.bus() && r.name == in.Rule {
			return r, nil
		}
	}
	return nil, cmp.Or(api.checkBus(in), refuse("ResourceNotFoundException", "Rule %s does not exist on EventBus %s.", in.Rule, in.bus()))
}

func eventsPage[T any](in *eventsInput, member string, items []T) (obj, error) {
	if in.Limit > 100 {
		return nil, refuse("ValidationException", "1 validation error detected: Value at 'limit' failed to satisfy constraint: Member must have value less than or equal to 100")
	}
	items, next, err := page(items, in.NextToken, cmp.Or(in.Limit, 100))
	return obj{member: items, "NextToken": next}, err
}

func (api *eventBridgeAPI) describeRule(in *eventsInput) (obj, error) {
	r, err := api.rule(&eventsInput{EventBusName: in.EventBusName, Rule: in.Name})
	if err != nil {
		return nil, err
	}
	return obj{"Name": r.name, "EventBusName": r.bus, "State": map[bool]string{false: "ENABLED", true: "DISABLED"}[r.disabled]}, nil
}

func (api *eventBridgeAPI) listEventBuses(in *eventsInput) (obj, error) {
	return eventsPage(in, "EventBuses", mapped(append([]string{"default"}, api.buses...), func(name string) obj {
		return obj{"Name": name, "Arn": api.sim.arn("events", "event-bus/"+name)}
	}))
}

// listRuleNamesByTarget names a rule once for each target that matches, as moto does.
func (api *eventBridgeAPI) listRuleNamesByTarget(in *eventsInput) (obj, error) {
	if err := api.checkBus(in); err != nil {
		return nil, err
	}
	var names []string
	for _, r := range api.rules {
		for _, target := range r.targets {
			if r.bus == in.bus() && target.document["Arn"] == in.TargetArn {
				names = append(names, r.name)
			}
		}
	}
	return eventsPage(in, "RuleNames", names)
}

func (api *eventBridgeAPI) listTargetsByRule(in *eventsInput) (obj, error) {
	r, err := api.rule(in)
	if err != nil {
		return nil, err
	}
	return eventsPage(in, "Targets", mapped(r.targets, func(t *ScheduledTask) obj { return t.document }))
}

// putTargets replaces each target whole, and does not look at the revision.
func (api *eventBridgeAPI) putTargets(in *eventsInput) (obj, error) {
	r, err := api.rule(in)
	if err != nil {
		return nil, err
	}
	if r.managedBy != "" {
		return nil, refuse("ManagedRuleException", "Rule %s is managed by %s, and its targets cannot be changed.", r.name, r.managedBy)
	}
	var failed []obj
	for _, target := range in.Targets {
		switch {
		case target["EcsParameters"] != nil && target["RoleArn"] == nil:
			return nil, refuse("ValidationException", "RoleArn is required for target %s.", target["Arn"])
		case len(r.targets) == 5 && r.target(target["Id"]) == nil:
			return nil, refuse("LimitExceededException", "The requested resource exceeds the maximum number allowed.")
		case api.sim.caller.Fault == Conflict:
			failed = append(failed, obj{"TargetId": target["Id"], "ErrorCode": "ConcurrentModificationException", "ErrorMessage": "The rule is being changed by another request."})
		default:
			api.putTarget(r, target)
		}
	}
	return obj{"FailedEntryCount": len(failed), "FailedEntries": failed}, nil
}

func (r *rule) target(id any) *ScheduledTask {
	if i := slices.IndexFunc(r.targets, func(t *ScheduledTask) bool { return t.document["Id"] == id }); i >= 0 {
		return r.targets[i]
	}
	return nil
}

func (api *eventBridgeAPI) putTarget(r *rule, document map[string]any) *ScheduledTask {
	if t := r.target(document["Id"]); t != nil {
		t.document = document
		t.updates++
		return t
	}
	t := &ScheduledTask{sim: api.sim, document: document, remove: func() {
		api.rules = slices.DeleteFunc(api.rules, func(other *rule) bool { return other == r })
	}}
	r.targets = append(r.targets, t)
	return t
}
