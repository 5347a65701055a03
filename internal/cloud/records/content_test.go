package records

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Revisions in users' accounts hold these values, so never change one.
func TestTheStoredValuesOfUnjudged(t *testing.T) {
	const service = "arn:aws:ecs:us-east-1:123456789012:service/shop/web"
	for stored, want := range map[string]struct {
		unjudged    string
		unconfirmed bool
	}{"": {}, "yes": {"yes", false}, "promote": {"promote", false}, "ecs-svc/1": {"ecs-svc/1", false}, "unasked": {"", true}} {
		for _, key := range []string{tags.Unjudged(service), tags.SharedUnjudged} {
			def := &taskdef.Input{Family: new("web")}
			tags.Stamp(def, tags.New(key, stored))
			if got := TagsOf(def, service); got.Unjudged != want.unjudged || got.Unconfirmed != want.unconfirmed {
				t.Errorf("%s=%s reads as %+v", key, stored, got)
			}
		}
	}
}
