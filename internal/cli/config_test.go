package cli_test

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

func TestTheConfigsOutputHoldsInSpiteOfOtherMistakes(t *testing.T) {
	for _, c := range []struct {
		config, flags string
		json          bool
	}{
		{"output: json\nclustre: shop", "", true},
		{"output: json\ncluster: a\ncluster: b", "", true},
		{"output: json\ncluster: ${UNSET}", "", true},
		{"Output: ${FORM:-json}\ntimeout: soon", "", true},
		{"output: json\nenvironments: {prod: }", "--env nonesuch", true},
		{"output: text\nenvironments: {prod: {output: json, timeout: soon}}", "--env prod", true},
		{"output: json", "--timeout soon", true},
		{"output: json", "--service ''", true},
		{"environments: {prod: {output: json}}", "--no-such-flag --env=prod", true},
		{"output: json\nenvironments: {prod: {output: text, timeout: soon}}", "--env prod", false},
		{"output: json\nclustre: shop", "--output text", false},
		{"output: json\ncluster: [", "", false},
		{"[output, json]", "", false},
	} {
		w := offline(t)
		w.File("ci.yaml", c.config)
		for _, command := range []string{"deploy", "rollback"} {
			out := w.Run(command + " " + c.flags + " --config ci.yaml").Exits(2)
			if (out.Stdout != "") != c.json {
				t.Errorf("%s %s with %q printed %q", command, c.flags, c.config, out.Stdout)
			} else if c.json && simtest.Decode[step.Result](out).Outcome != deploy.Invalid {
				t.Errorf("got %s", out.Stdout)
			}
		}
	}
}

func TestNullInTheConfigIsNotTakenForText(t *testing.T) {
	w := offline(t)
	for config, want := range map[string]string{
		`{"vars": {"TAG": null}}`:                      "1:18: vars.TAG is null",
		"set_env:\n  DEBUG: ~":                         "2:10: set_env.DEBUG is null",
		"before: [{task: {command: [migrate, null]}}]": "command is null",
	} {
		w.File("ecsdeploy.yaml", config)
		w.Holds(w.Run("render --template web.json").Exits(2).Stderr, want)
	}
	w.File("ecsdeploy.yaml", "set_env:\n  EMPTY:\n  WORD: 'null'")
	w.Holds(w.Run("render --template web.json").Exits(0).Stdout, `"value": ""`, `"value": "null"`)
}

func TestAnARNChoosesAmongServicesOnlyWhereItSaysTheyAre(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.File("ecsdeploy.yaml", "region: us-east-1\ncluster: shop\ntemplate: web.json\nservices: [{name: web}, {name: worker}]")
		const byARN = "deploy --service arn:aws:ecs:"
		w.Holds(w.Run(byARN+"us-east-1:123456789012:service/staging/web").Exits(2).Stderr, "is not in the cluster shop")
		w.Holds(w.Run(byARN+"eu-west-1:123456789012:service/shop/web").Exits(2).Stderr, "is not in the region us-east-1")
		wroteNothing(w)
		w.Run("deploy --service " + w.Web.ARN()).Exits(0)
		serves(w, "web:2")
	})
}

func TestABadNameInTheConfigIsReportedAtItsLine(t *testing.T) {
	w := offline(t)
	for config, want := range map[string]string{
		"image: shop/web:$TAG":          "ecsdeploy.yaml:1:8: $TAG is another tool's placeholder; write ${TAG}",
		"image: app=shop/web:${B:-a/b}": `ecsdeploy.yaml:1:8: image "shop/web:a/b"`,
		"cluster: shop-{{ .stage }}":    "ecsdeploy.yaml:1:10: {{ .stage }} is another tool's placeholder; write ${stage}",
		"services: [{name: <SERVICE>}]": "ecsdeploy.yaml:1:19: <SERVICE> is another tool's",
		"ssm: {paths: [/shop/$STAGE]}":  "ecsdeploy.yaml:1:15: $STAGE is another tool's",
	} {
		w.File("ecsdeploy.yaml", config)
		w.Holds(w.Run("render --template web.json").Exits(2).Stderr, want)
	}
	w.File("ecsdeploy.yaml", "service: shop__EU__web\nimage: <IMAGE>")
	w.Holds(w.Run("render --template web.json --image shop/web:7").Exits(0).Stdout, "shop/web:7")
}

func TestAClustersARNAloneGivesTheRegion(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		const line = "status --cluster arn:aws:ecs:us-east-1:123456789012:cluster/shop"
		w.Holds(w.Run(line, noRegion).Exits(0).Stdout, "web:1")
		w.Holds(w.Run(line+" --region eu-west-1", noRegion).Exits(2).Stderr, "is not in the region eu-west-1")
	})
}

func TestAnErrorInTheConfigHidesAllOfASensitiveValue(t *testing.T) {
	w := offline(t)
	w.File("outputs.json", `{"a": {"sensitive": true, "value": "hunter2"}, "b": {"sensitive": true, "value": "hunter2-and-more"}}`)
	w.File("ecsdeploy.yaml", "var_file: outputs.json\ncluster: ${a}\ntimeout: ${b}")
	w.Holds(w.Run("status").Exits(2).Stderr, `not "***"`)
}
