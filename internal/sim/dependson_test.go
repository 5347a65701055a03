package sim_test

import (
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

func TestADependencyMustBeAbleToMeetItsCondition(t *testing.T) {
	const (
		essential = "A dependency container with SUCCESS or COMPLETE condition cannot be an essential container"
		unchecked = "A dependency container with HEALTHY condition must have health check configured"
	)
	check := &types.HealthCheck{Command: []string{"CMD", "true"}}
	for name, c := range map[string]struct {
		condition types.ContainerCondition
		essential *bool
		check     *types.HealthCheck
		refusal   string
	}{
		"SUCCESS of an essential container":  {"SUCCESS", aws.Bool(true), nil, essential},
		"SUCCESS, essential by default":      {"SUCCESS", nil, nil, essential},
		"COMPLETE of an essential container": {"COMPLETE", aws.Bool(true), nil, essential},
		"SUCCESS of an init container":       {"SUCCESS", aws.Bool(false), nil, ""},
		"COMPLETE of an init container":      {"COMPLETE", aws.Bool(false), nil, ""},
		"HEALTHY without a health check":     {"HEALTHY", nil, nil, unchecked},
		"HEALTHY with a health check":        {"HEALTHY", nil, check, ""},
		"START of any container":             {"START", nil, nil, ""},
	} {
		scenario(t, name, plain, sim.ServiceSpec{}, func(w *world) {
			other := aws.String("other")
			_, err := w.ecs.RegisterTaskDefinition(w.ctx, &ecs.RegisterTaskDefinitionInput{
				Family: aws.String("web"), Memory: aws.String("512"),
				ContainerDefinitions: []types.ContainerDefinition{
					{Name: aws.String("app"), Image: aws.String("app"), DependsOn: []types.ContainerDependency{{ContainerName: other, Condition: c.condition}}},
					{Name: other, Image: other, Essential: c.essential, HealthCheck: c.check},
				},
			})
			refusal := ""
			if refused, is := errors.AsType[*types.ClientException](err); is {
				refusal = refused.ErrorMessage()
			} else if err != nil {
				w.Fatal(err)
			}
			w.equal("refusal", refusal, c.refusal)
		})
	}
}
