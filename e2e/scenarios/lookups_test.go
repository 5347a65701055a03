package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const (
	lookupState = `{"version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": "0a", "outputs": {
		"cluster": {"type": "string", "value": "shop"}, "queue": {"type": "string", "value": "orders"},
		"api_key": {"type": "string", "value": "very-secret", "sensitive": true}},
		"resources": [{"instances": [{"attributes": {"password": "hunter2"}}]}]}`
	lookupURL = "s3://states/env:/prod/shop.tfstate"
)

func withLookups(t *testing.T, play func(w *simtest.World, secretARN string)) {
	simtest.Run(t, sim.Options{}, func(w *simtest.World) {
		w.Cloud.PutObject(sim.Object{Bucket: "states", Key: "env:/prod/shop.tfstate", Body: lookupState, Region: "eu-west-1"})
		w.Cloud.PutStack(sim.Stack{Name: "shop-net", Outputs: map[string]string{"Host": "db", "Port": "5432"}})
		play(w, w.Cloud.PutManagedSecret("shop/db"))
	})
}

func lookupTemplate(w *simtest.World, container string) {
	w.File("app.yaml", "family: web\nmemory: 512\nexecutionRoleArn: exec\ncontainerDefinitions:\n- name: app\n  image: shop/web:1\n  "+container)
}

func wantLookupCalls(w *simtest.World, e *simtest.Ending, op string, want int) {
	w.Helper()
	got := 0
	for _, call := range e.Calls {
		if call.Op == op && call.Applied {
			got++
		}
	}
	if got != want {
		w.Errorf("%d calls of %s, want %d", got, op, want)
	}
}

func TestEachStackSecretAndStateIsReadOnce(t *testing.T) {
	withLookups(t, func(w *simtest.World, secretARN string) {
		lookupTemplate(w, "environment: {URL: '${cfn:shop-net.Host}:${cfn:${NET:-shop-net}.Port}', QUEUE: '${queue}', OPTIONAL: '${cfn:shop-net.None:-${secret:none:-off}}'}\n"+
			"  secrets: {ALL: '${secret:shop/db}', USER: '${secret:shop/db}:user::'}")
		w.File("ecsdeploy.yaml", "cluster: ${cluster}\ntemplate: app.yaml\nassume_role: arn:aws:iam::123456789012:role/deploy\nvar_file: "+lookupURL)

		e := w.Run("render").Exits(0).Prints(`"db:5432"`).Prints(`"orders"`).Prints(`"off"`).Prints(`"` + secretARN + `"`).Prints(secretARN + ":user::")
		for _, op := range []string{"AssumeRole", "GetObject", "DescribeStacks", "DescribeSecret"} {
			wantLookupCalls(w, e, op, 1)
		}
		if strings.Contains(e.Stdout+e.Stderr, "hunter2") || e.Calls[0].Op != "AssumeRole" {
			w.Errorf("the state was shown, or read without the role")
		}
	})
}

func TestWhatALookupCannotFind(t *testing.T) {
	withLookups(t, func(w *simtest.World, _ string) {
		w.Cloud.DeleteManagedSecret("shop/db")
		w.Cloud.PutStack(sim.Stack{Name: "busy", Status: "UPDATE_IN_PROGRESS", Outputs: map[string]string{"A": "a"}})
		for placeholder, want := range map[string]string{
			"${cfn:shop-net.Hots}":     `app.yaml:7:9: the stack shop-net, in CREATE_COMPLETE, has no output Hots; did you mean "Host"?`,
			"${cfn:none.Host}":         "CloudFormation has no stack none",
			"${cfn:shop-net}":          "a dot and the output's name",
			"${secret:none}":           "Secrets Manager has no secret none",
			"${secret:shop/db}":        "is scheduled for deletion",
			"${secret:shop/db:user::}": "a JSON key goes after the brace",
		} {
			lookupTemplate(w, "user: '"+placeholder+"'")
			w.Run("render --template app.yaml").Exits(2).Says(want)
		}
		lookupTemplate(w, "user: ${cfn:busy.A}")
		w.Run("render --template app.yaml").Exits(0).Says("the stack is in UPDATE_IN_PROGRESS")

		for url, want := range map[string]string{"s3://states/shop.tfstate": "no such object", "s3://none/a": "no such bucket", "s3://states/": "is not the URL of an object"} {
			w.Run("render --template app.yaml --var-file " + url).Exits(2).Says(want)
		}
		w.Cloud.Deny("s3:GetObject", "cloudformation:*")
		w.Run("render --template app.yaml").Exits(1).Says("Allow cloudformation:DescribeStacks")
		w.Run("render --template app.yaml --var-file " + lookupURL).Exits(1).Says("Allow s3:GetObject")
		w.File("ecsdeploy.yaml", "cluster: ${cluster}\nvar_file: "+lookupURL)
		w.Run("deploy --service web --template app.yaml").Exits(1).Says("Allow s3:GetObject").NeverSays("is not defined")
	})
}

func TestPolicyAllowsJustTheLookupsInUse(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{{Name: "a release under it", Then: func(w *simtest.World) {
		w.Cloud.PutObject(sim.Object{Bucket: "states", Key: "env:/prod/shop.tfstate", Body: lookupState})
		w.Cloud.PutStack(sim.Stack{Name: "shop-net", Outputs: map[string]string{"Host": "db"}})
		w.Cloud.PutManagedSecret("shop/db")
		if plain := w.Run("iam-policy --template web.json").Exits(0).Stdout; strings.Contains(plain, "s3:") || strings.Contains(plain, "cloudformation:") {
			w.Errorf("a config with no look-up gets %s", plain)
		}
		w.AddToApp(`"dockerLabels": {"a": "${cfn:shop-net.Host} ${secret:shop/db} ${sensitive:api_key}"}`)
		w.Config("var_file: " + lookupURL)
		if err := w.Cloud.Enforce(w.Run("iam-policy --template web.json --essential").Exits(0).Stdout); err != nil {
			w.Fatal(err)
		}
		w.Deploy("2").Released("2").NeverSays("very-secret")

		for i, other := range []string{"${cfn:shop-net2.Host}", "${secret:shop/db-other}"} {
			lookupTemplate(w, fmt.Sprintf("user: %q", other))
			w.Run("render --template app.yaml").Exits(1).Says([]string{"DescribeStacks", "DescribeSecret"}[i])
		}
		w.Cloud.Deny("s3:GetObject") // what renders nothing does without the state
		w.Run("status").Exits(0)
	}}})
}

func TestReleasesRememberWhatTheySet(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{{Name: "a variable", Then: func(w *simtest.World) {
		w.Run("deploy --base current --set-env TRACE=1 --set-env #OLD=1").Exits(0)
		kept := w.Run("render --base current").Exits(0).Says("an earlier release set them: TRACE;").Prints("TRACE")
		removed := w.Run("render --base current --unset-env TRACE").Exits(0).NeverSays("TRACE")
		if strings.Contains(kept.Stdout, "OLD") || strings.Contains(kept.Stdout, "ecsdeploy:") || strings.Contains(removed.Stdout, "TRACE") {
			w.Errorf("rendered %s and %s", kept.Stdout, removed.Stdout)
		}
	}}})
}
