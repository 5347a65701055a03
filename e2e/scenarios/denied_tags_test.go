package scenarios

import (
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// allowTagKeys allows all else, and the action only with these keys.
func allowTagKeys(w *simtest.World, action, keys string) {
	others := `"iam:*", "ssm:*", "logs:*", "cloudwatch:*", "elasticloadbalancing:*", "ecs:Describe*", "ecs:List*", "ecs:Update*", "ecs:RegisterTaskDefinition", "ecs:TagResource"`
	w.Must(w.Cloud.Enforce(`{"Statement": [{"Effect": "Allow", "Resource": "*", "Action": [` + strings.Replace(others, `, "`+action+`"`, "", 1) + `]},
		{"Effect": "Allow", "Resource": "*", "Action": "` + action + `", "Condition": {"ForAllValues:StringLike": {"aws:TagKeys": [` + keys + `]}}}]}`))
	w.Edit(`"family": "web",`, `"family": "web", "tags": [{"key": "team", "value": "shop"}],`)
}

func TestAPolicyThatListsTagKeys(t *testing.T) {
	keepsTheUsers := func(action string) func(*simtest.World) {
		return func(w *simtest.World) {
			allowTagKeys(w, action, `"team"`)
			w.Deploy("2").Released("2").Sends(simtest.Register, `"tags":[{"key":"team","value":"shop"}]`).Says("rollback relies on")
		}
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "on registering keeps the user's tags", Then: keepsTheUsers("ecs:RegisterTaskDefinition")},
		{Name: "on tagging keeps them too", Then: keepsTheUsers("ecs:TagResource")},
		{Name: "keeps ours where it has them", Then: func(w *simtest.World) {
			allowTagKeys(w, "ecs:RegisterTaskDefinition", `"team", "ecsdeploy:*"`)
			w.Deploy("2").Released("2").Sends(simtest.Register, "team", "ecsdeploy:seal").NeverSays("is denied")
		}},
		{Name: "that refuses the user's is named", Then: func(w *simtest.World) {
			allowTagKeys(w, "ecs:RegisterTaskDefinition", `"owner"`)
			w.Deploy("2").Exits(1).WritesNothing().Says("a condition may refuse the template's tags: team")
		}},
	})
}
