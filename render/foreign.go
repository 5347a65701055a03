package render

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ecs/schemas"
	"github.com/aws/smithy-go"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/ecspresso"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

var grammar = sync.OnceValue(func() (g struct{ region, arnWord, roleWord, name, parameter, secret *regexp.Regexp }) {
	g.region = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
	g.arnWord = regexp.MustCompile(`^([A-Z0-9]+_)+ARN$`)
	g.roleWord = regexp.MustCompile(`^([A-Z0-9]+[_-])*(ARN|PLACEHOLDER|YOUR|REPLACE|CHANGEME)([_-][A-Z0-9]+)*$`)
	g.name = regexp.MustCompile(`^[\w-]+$`)
	g.parameter = regexp.MustCompile(`^[\w./-]+$`)
	g.secret = regexp.MustCompile(`^[\w/+=.@-]{1,512}$`)
	return g
})

func refuseForeign(problems *document.Problems, at document.Position, marker string) {
	problems.Add(at, "%s", vars.WhyForeign(marker))
}

// checkCalls refuses the functions that only ecspresso has, which are never the user's own text.
func (in *interpretation) checkCalls(typed *document.Node, shared bool, problems *document.Problems) {
	for _, call := range ecspresso.Calls(typed.Text) {
		if advice := vars.AdviceOnCall(call, shared); call.IsShared() {
			in.warnings.Add(typed.Position, "%s stays as typed; if it is ecspresso's, %s", call.Text, advice)
		} else {
			problems.Add(typed.Position, "%s is ecspresso's; %s, or pipe in its rendered definition with --literal", call.Text, advice)
		}
	}
}

// reviewOwnText warns of what may be another tool's placeholder, where it may as well be meant.
func (in *interpretation) reviewOwnText(typed *document.Node, at slot) {
	markers := vars.FindAngled(typed.Text)
	switch {
	case at.schema == schemas.ContainerDefinition_image, at.name == "TaskDefinition", isLogPattern(at.name):
		return
	case at.schema != schemas.KeyValuePair_value && at.schema != schemas.Tag_value:
	case vars.IsForeign(typed.Text) && len(ecspresso.Calls(typed.Text)) == 0:
		markers = []string{typed.Text}
	}
	for _, marker := range markers {
		if strings.HasPrefix(marker, "{{resolve:") { // only CloudFormation would resolve it
			refuseForeign(&in.problems, typed.Position, marker)
			continue
		}
		in.warnings.Add(typed.Position, "%s reaches the container as typed; if it is a placeholder, %s", marker, vars.Advice(marker))
	}
}

func isLogPattern(option string) bool {
	return option == "awslogs-datetime-format" || option == "awslogs-multiline-pattern"
}

// checkText looks for placeholders left in a structure's names and ARNs, and for unknown enum
// values. Commands, labels and environment values are the user's own, and images wait for --image.
func (in *interpretation) checkText(structure *document.Node, schema *smithy.Schema) {
	for _, field := range structure.Fields {
		member := schema.Member(field.Key)
		switch {
		case member == schemas.LogConfiguration_options:
			in.checkLogOptions(field.Value)
		case member.Type() == smithy.ShapeTypeEnum:
			in.checkEnum(field.Value, field.Key, member)
		case member.Type() == smithy.ShapeTypeList && member.ListMember().Type() == smithy.ShapeTypeEnum:
			for _, item := range field.Value.Items {
				in.checkEnum(item, field.Key, member.ListMember())
			}
		case member == schemas.KeyValuePair_name || member == schemas.Secret_name:
			// Cache__TTL__Seconds is how .NET spells a setting.
			if marker := vars.FindForeign(strings.ReplaceAll(field.Value.Text, "__", "_")); marker != "" && in.isSettled(field.Value) {
				refuseForeign(&in.problems, field.Value.Position, marker)
			}
		case member.Type() == smithy.ShapeTypeString && (isIdentifier(field.Key) || member == schemas.EnvironmentFile_value):
			if in.isOwnText(field.Value) {
				in.checkARN(field.Value, field.Key)
			}
		}
	}
}

func isIdentifier(member string) bool {
	switch member {
	case "name", "family", "cpu", "memory", "valueFrom", "credentialsParameter", "sourceVolume", "sourceContainer", "hostname":
		return true
	}
	return strings.HasSuffix(member, "Arn") || strings.HasSuffix(member, "Name") || strings.HasSuffix(member, "Id")
}

func (in *interpretation) isSettled(node *document.Node) bool {
	_, unsettled := in.unsettled[node]
	return !unsettled
}

// isOwnText refuses another tool's placeholder, and reports whether the text is fit to be judged.
func (in *interpretation) isOwnText(node *document.Node) bool {
	if !in.isSettled(node) || node.Text == "" {
		return false
	}
	own := refuseAllForeign(&in.problems, node)
	if own && in.expander.Literal && strings.Contains(node.Text, "${") {
		in.problems.Add(node.Position, "%q holds a placeholder, which is not filled in under --literal or within a variable's value", node.Text)
		own = false
	}
	if !own {
		in.unsettled[node] = nil
	}
	return own
}

func refuseAllForeign(problems *document.Problems, node *document.Node) (clean bool) {
	const most = 10
	rest := node.Text
	for range most {
		marker := vars.FindForeign(rest)
		if marker == "" {
			break
		}
		refuseForeign(problems, node.Position, marker)
		_, rest, _ = strings.Cut(rest, marker)
	}
	return rest == node.Text
}

func (in *interpretation) checkLogOptions(options *document.Node) {
	for _, option := range options.Fields {
		if strings.HasPrefix(option.Key, "awslogs-") && !isLogPattern(option.Key) && in.isOwnText(option.Value) && option.Key == "awslogs-region" {
			checkRegion(&in.problems, option.Value.Position, option.Value.Text)
		}
	}
}

// checkARN finds the bare words that stand in for a whole ARN or for a part of it.
func (in *interpretation) checkARN(node *document.Node, member string) {
	const partition, region, account, resource = 1, 3, 4, 5
	if !strings.HasPrefix(node.Text, "arn:") {
		if member != "name" && grammar().arnWord.MatchString(node.Text) || strings.HasSuffix(member, "RoleArn") && grammar().roleWord.MatchString(node.Text) {
			refuseWord(&in.problems, node.Position, node.Text, "an ARN")
		}
		return
	}
	parts := strings.SplitN(node.Text, ":", resource+1)
	if len(parts) <= resource || parts[resource] == "" {
		if i := slices.IndexFunc(parts, func(part string) bool { return part != strings.ToLower(part) && part == strings.ToUpper(part) }); i >= 0 {
			refuseWord(&in.problems, node.Position, parts[i], "the rest of an ARN")
		} else {
			in.problems.Add(node.Position, "%q is not a whole ARN: arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE", node.Text)
		}
		return
	}
	if !strings.HasPrefix(parts[partition], "aws") {
		refuseWord(&in.problems, node.Position, parts[partition], "a partition")
	}
	if parts[region] != "" {
		checkRegion(&in.problems, node.Position, parts[region])
	}
	checkAccount(&in.problems, node.Position, parts[account])
}

func checkRegion(problems *document.Problems, at document.Position, region string) {
	if !grammar().region.MatchString(region) {
		refuseWord(problems, at, region, "a region")
	}
}

func checkAccount(problems *document.Problems, at document.Position, account string) {
	if strings.Trim(account, "0123456789") != "" {
		refuseWord(problems, at, account, "an account number")
	}
}

func refuseWord(problems *document.Problems, at document.Position, word, wanted string) {
	problems.Add(at, "%q is not %s; if it is a placeholder, %s", word, wanted, vars.Advice(word))
}
