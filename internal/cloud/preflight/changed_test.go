package preflight

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

func TestManagedSecrets(t *testing.T) {
	cloud := sim.New(sim.Options{})
	db, leaving := cloud.PutManagedSecret("shop/db"), cloud.PutManagedSecret("shop/leaving")
	cloud.DeleteManagedSecret("shop/leaving")
	for source, want := range map[string]Status{
		db: OK, db + ":password::": Unknown, db + "::AWSCURRENT:": OK, db + "::AWSPENDING:": Failed,
		db[:len(db)-7]: Unknown, db[:len(db)-6] + "zzzzzz": Failed, leaving: Failed,
		strings.Replace(db, "us-east-1", "eu-west-1", 1):           Failed,
		strings.Replace(db, sim.DefaultAccount, "210987654321", 1): Unknown,
	} {
		def := definition(t, `{"image": "nginx", "secrets": [{"valueFrom": %q}]}`, source)
		if got := checkAll(t, cloud, def)[1]; got.Status != want {
			t.Errorf("%s: got %+v, want %s", source, got, want)
		}
	}
}

func TestChangedSecrets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := sim.New(sim.Options{})
		key, pinned := cloud.PutManagedSecret("shop/key"), cloud.PutManagedSecret("shop/pinned")
		var secrets []string
		for _, source := range []string{
			cloud.PutSecret("/shop/db", "old"), "/shop/db", cloud.PutSecret("top", "old"), cloud.PutSecret("/shop/same", "old"),
			key + ":user::", key + ":password::", pinned + ":::a-version", cloud.PutManagedSecret("shop/same"),
		} {
			secrets = append(secrets, fmt.Sprintf(`{"valueFrom": %q}`, source))
		}
		def, released := definition(t, `{"image": "nginx", "secrets": [%s]}`, strings.Join(secrets, ",")), time.Now()
		cloud.After(time.Minute, func() {
			cloud.PutSecret("top", "new")
			cloud.PutSecret("/shop/db", "new")
			cloud.PutManagedSecret("shop/pinned")
			cloud.PutManagedSecret("shop/key")
		})
		time.Sleep(time.Hour)
		expect := func(denied bool, want ...string) {
			t.Helper()
			changed, err := ChangedSecrets(t.Context(), awsapi.New(cloud.Config()), def, released)
			if !slices.EqualFunc(changed, want, func(c ChangedSecret, name string) bool { return c.Name == name }) || awsapi.IsDenied(err) != denied {
				t.Errorf("got %v, %v; want %v", changed, err, want)
			}
		}
		expect(false, key, "/shop/db", "/top")
		cloud.Deny("secretsmanager:DescribeSecret")
		expect(true, "/shop/db", "/top")
	})
}
