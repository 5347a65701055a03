package records

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Revisions in users' accounts hold these values, so never change one.
func TestTheStoredValuesOfUnjudged(t *testing.T) {
	const service = "arn:aws:ecs:us-east-1:123456789012:service/shop/web"
	for _, stored := range []string{"", "yes", "promote", "ecs-svc/1"} {
		for _, key := range []string{tags.Unjudged(service), "ecsdeploy:unjudged"} {
			def := &taskdef.Input{Family: new("web")}
			tags.Stamp(def, tags.New(key, stored), tags.New(tags.Unconfirmed(service), stored))
			if got := TagsOf(def, service); got.Unjudged != stored || got.Unconfirmed != (stored != "") {
				t.Errorf("%s=%s reads as %+v", key, stored, got)
			}
		}
	}
}
