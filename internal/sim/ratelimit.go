package sim

import "time"

// limit is a token bucket that the account's callers share.
type limit struct {
	bucket           string
	burst, perSecond float64
}

var limits = map[string]limit{
	"ecs:RegisterTaskDefinition":     {"register", 20, 1},
	"ecs:DeregisterTaskDefinition":   {"register", 20, 1},
	"ecs:DescribeTaskDefinition":     {"read definitions", 50, 20},
	"ecs:ListTaskDefinitions":        {"read definitions", 50, 20},
	"ecs:UpdateService":              {"modify services", 50, 5},
	"ecs:StopServiceDeployment":      {"modify services", 50, 5}, // undocumented: the tightest likely bucket
	"ecs:ContinueServiceDeployment":  {"modify services", 50, 5},
	"ecs:DescribeServices":           {"read services", 100, 20},
	"ecs:ListServices":               {"read services", 100, 20},
	"ecs:DescribeTasks":              {"read tasks", 100, 20},
	"ecs:ListTasks":                  {"read tasks", 100, 20},
	"ecs:DescribeServiceDeployments": {"read deployments", 50, 20},
	"ecs:ListServiceDeployments":     {"read deployments", 50, 20},
	"ecs:DescribeServiceRevisions":   {"read revisions", 50, 20},
	"ecs:RunTask":                    {"modify tasks", 100, 40},
	"ecs:StopTask":                   {"modify tasks", 100, 40},
	"ecs:TagResource":                {"tag", 20, 10},
	"ecs:UntagResource":              {"tag", 20, 10},
	"ecs:ListTagsForResource":        {"read tags", 50, 20},
	"ssm:GetParameter":               {"read parameters", 40, 40},
	"ssm:GetParameters":              {"read parameters", 40, 40},
	"ssm:GetParametersByPath":        {"read parameters", 40, 40},
	"cloudwatch:DescribeAlarms":      {"read alarms", 9, 9},
	"cloudwatch:GetMetricData":       {"read metrics", 50, 50},
	"ssm:PutParameter":               {"write parameters", 3, 3},
	"logs:GetLogEvents":              {"read logs", 10, 10},
	"logs:FilterLogEvents":           {"search logs", 5, 5},
}

type tokenBucket struct {
	spent float64
	at    time.Time
}

func (door *frontDoor) takeToken(c *Call) bool {
	if door.buckets == nil {
		return true
	}
	l, limited := limits[c.Action()]
	if !limited {
		return true
	}
	b := door.buckets[l.bucket]
	if b == nil {
		b = &tokenBucket{}
		door.buckets[l.bucket] = b
	}
	b.spent, b.at = max(b.spent-door.sim.now.Sub(b.at).Seconds()*l.perSecond, 0), door.sim.now
	const rounding = 1e-6
	if b.spent+1 > l.burst+rounding {
		return false
	}
	b.spent++
	return true
}
