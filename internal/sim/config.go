package sim

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// deploymentConfig is a service's deploymentConfiguration: the whole of it as it was sent, and
// the members that the model acts on.
type deploymentConfig struct {
	members map[string]any
	encoded raw

	MinimumHealthyPercent, MaximumPercent, BakeTimeInMinutes int

	Strategy                 Strategy
	DeploymentCircuitBreaker struct {
		Enable, Rollback       bool
		ResetOnHealthyTask     *bool
		ThresholdConfiguration struct {
			Type  string
			Value int
		}
	}
	Alarms struct {
		AlarmNames       []string
		Enable, Rollback bool
	}
	EarlySuccessCriteria struct {
		Enable                       bool
		HealthyPercent               int
		SourceServiceRevisionCleanup string
	}
	CanaryConfiguration struct {
		CanaryPercent           float64
		CanaryBakeTimeInMinutes int
	}
	LinearConfiguration struct {
		StepPercent           float64
		StepBakeTimeInMinutes int
	}
	LifecycleHooks []lifecycleHook
}

type lifecycleHook struct {
	TargetType, HookTargetArn string
	LifecycleStages           []string
	TimeoutConfiguration      struct {
		Action           string
		TimeoutInMinutes int
	}
}

// merged replaces the top-level members that the update has, and keeps the rest.
func (c deploymentConfig) merged(update json.RawMessage) (deploymentConfig, error) {
	next := deploymentConfig{members: map[string]any{}}
	maps.Copy(next.members, c.members)
	if err := json.Unmarshal(update, &next.members); err != nil {
		return c, refuse("SerializationException", "%v", err)
	}
	if breaker, ok := next.members["deploymentCircuitBreaker"].(map[string]any); ok {
		setDefaults(breaker, map[string]any{"enable": false, "rollback": false})
	}
	next.encoded = must(json.Marshal(next.members))
	next.CanaryConfiguration.CanaryBakeTimeInMinutes, next.LinearConfiguration.StepBakeTimeInMinutes = 10, 6
	if err := json.Unmarshal(next.encoded, &next); err != nil {
		return c, refuse("SerializationException", "%v", err)
	}
	early := next.EarlySuccessCriteria
	switch {
	case next.MinimumHealthyPercent < 0 || next.MinimumHealthyPercent > 100:
		return c, invalid("minimumHealthyPercent must be between 0 and 100.")
	case next.MaximumPercent < 100:
		return c, invalid("maximumPercent must be at least 100.")
	case !slices.Contains([]Strategy{Rolling, BlueGreen, Linear, Canary}, next.Strategy):
		return c, invalid("The deployment strategy %s is not valid.", next.Strategy)
	case cmp.Or(next.LinearConfiguration.StepPercent, 10) < 3:
		return c, invalid("stepPercent must be at least 3.")
	case early.Enable && early.HealthyPercent < next.MinimumHealthyPercent:
		return c, invalid("healthyPercent must be greater than or equal to minimumHealthyPercent.")
	}
	return next, nil
}

// breakerThreshold is how many failed tasks trip the circuit breaker.
func (c *deploymentConfig) breakerThreshold(desired int) int {
	threshold := c.DeploymentCircuitBreaker.ThresholdConfiguration
	share := percentUp(desired, cmp.Or(threshold.Value, 50))
	switch threshold.Type {
	case "COUNT":
		return max(threshold.Value, 1)
	case "UNBOUNDED_PERCENT":
		return max(share, 1)
	default:
		return min(max(share, 3), 200)
	}
}

func percentUp(n, percent int) int { return (n*percent + 99) / 100 }

func (api *ecsAPI) configOf(spec ServiceSpec) obj {
	least, most := 100, 200
	if spec.Daemon {
		least, most = 0, 100
	}
	least = orDefault(spec.MinimumHealthyPercent, least)
	config := obj{
		"strategy": string(cmp.Or(spec.Strategy, Rolling)), "bakeTimeInMinutes": spec.BakeMinutes,
		"minimumHealthyPercent": least, "maximumPercent": orDefault(spec.MaximumPercent, most),
		"deploymentCircuitBreaker": obj{
			"enable": spec.Breaker != Off, "rollback": spec.Breaker == RollBack,
			"thresholdConfiguration": when(spec.BreakerThreshold > 0, obj{"type": "COUNT", "value": spec.BreakerThreshold}),
		},
		"alarms": when(len(spec.Alarms) > 0, obj{"alarmNames": spec.Alarms, "enable": true, "rollback": !spec.AlarmsFailOnly}),
		"canaryConfiguration": when(spec.Strategy == Canary, obj{
			"canaryPercent": cmp.Or(spec.StepPercent, 5), "canaryBakeTimeInMinutes": orDefault(spec.StepMinutes, 10),
		}),
		"linearConfiguration": when(spec.Strategy == Linear, obj{
			"stepPercent": cmp.Or(spec.StepPercent, 10), "stepBakeTimeInMinutes": orDefault(spec.StepMinutes, 6),
		}),
		"lifecycleHooks": when(len(spec.Hooks) > 0, mapped(spec.Hooks, api.hookConfig)),
	}
	if spec.EarlySuccessPercent > 0 {
		cleanup := "BLOCKING"
		if spec.DeferCleanup {
			cleanup = "DEFERRED"
		}
		config["earlySuccessCriteria"] = obj{"enable": true, "healthyPercent": spec.EarlySuccessPercent, "sourceServiceRevisionCleanup": cleanup}
		config["minimumHealthyPercent"] = min(least, spec.EarlySuccessPercent)
	}
	return config
}

func (api *ecsAPI) hookConfig(h Hook) obj {
	action := "ROLLBACK"
	if h.ContinueOnTimeout {
		action = "CONTINUE"
	}
	config := obj{
		"targetType": "PAUSE", "lifecycleStages": h.Stages,
		"timeoutConfiguration": obj{"action": action, "timeoutInMinutes": cmp.Or(h.TimeoutMinutes, 24*60)},
	}
	if h.Lambda != "" {
		config["targetType"], config["hookTargetArn"] = "AWS_LAMBDA", api.sim.arn("lambda", "function:"+h.Lambda)
		config["roleArn"] = api.sim.iam.roleARN("ecsHookRole")
	}
	return config
}
