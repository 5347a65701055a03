package sim

import (
	"maps"
	"net/url"
	"slices"
	"time"
)

// Stack is a CloudFormation stack, of which the simulator keeps only what DescribeStacks shows.
type Stack struct {
	Name string
	// Status is CREATE_COMPLETE if empty.
	Status  string
	Outputs map[string]string

	created time.Time
}

// PutStack makes a stack, or replaces the one of that name.
func (s *Sim) PutStack(stack Stack) {
	defer s.enter()()
	stack.Status, stack.created = choose(stack.Status == "", "CREATE_COMPLETE", stack.Status), s.stamp()
	s.cloudFormation.stacks[stack.Name] = stack
}

// cloudFormationAPI is CloudFormation.
type cloudFormationAPI struct {
	sim    *Sim
	stacks map[string]Stack
}

func (api *cloudFormationAPI) operations() operations[url.Values] {
	return operations[url.Values]{"DescribeStacks": api.describeStacks}
}

func (api *cloudFormationAPI) stackARN(name string) string {
	return api.sim.arn("cloudformation", "stack/"+name+"/"+newDice(api.sim, "stack "+name).uuid())
}

func (api *cloudFormationAPI) describeStacks(in *url.Values) (obj, error) {
	var views []obj
	for _, name := range slices.Sorted(maps.Keys(api.stacks)) {
		if asked := in.Get("StackName"); api.sim.caller.Region == api.sim.region && slices.Contains([]string{"", name, api.stackARN(name)}, asked) {
			stack := api.stacks[name]
			outputs := mapped(slices.Sorted(maps.Keys(stack.Outputs)), func(key string) obj {
				return obj{"OutputKey": key, "OutputValue": stack.Outputs[key]}
			})
			views = append(views, obj{"StackId": api.stackARN(name), "StackName": name, "StackStatus": stack.Status, "CreationTime": stack.created, "Outputs": outputs})
		}
	}
	if views == nil && in.Has("StackName") {
		return nil, refuse("ValidationError", "Stack with id %s does not exist", in.Get("StackName"))
	}
	return obj{"Stacks": views}, nil
}

func (api *cloudFormationAPI) needs(op string, in *url.Values) []need {
	if !in.Has("StackName") {
		return append(on("cloudformation:"+op, nil, "*"), on("cloudformation:ListStacks", nil, "*")...)
	}
	return on("cloudformation:"+op, nil, api.stackARN(in.Get("StackName")))
}
