package admit

import (
	"strings"
	"testing"
)

func TestDecide(t *testing.T) {
	byPerson := Look{Holds: []Hold{{Service: "shop/web", Text: "shop/web is held."}, {Service: "shop/api"}}}
	byRollback := Look{Holds: []Hold{{Text: "shop/web is held", ByRollback: true}}}
	busy, denied := Look{Unread: "throttled", Busy: true}, Look{Unread: "denied"}
	for name, c := range map[string]struct {
		Release
		Look
		want string
	}{
		"no hold":                       {Release{}, Look{}, "go"},
		"a hold":                        {Release{}, byPerson, "refuse shop/web is held (held too: shop/api). `ecsdeploy unhold`"},
		"overridden":                    {Release{Override: true}, byPerson, "go shop/web is held (held too: shop/api). This release goes on"},
		"placed once it has begun":      {Release{Begun: true}, byPerson, "go shop/web is held"},
		"by a rollback":                 {Release{Begun: true}, byRollback, "refuse shop/web is held"},
		"which is overridden too":       {Release{Begun: true, Override: true}, byRollback, "go shop/web is held"},
		"SSM is busy":                   {Release{}, busy, "again"},
		"for too long":                  {Release{Waited: Patience}, busy, "refuse holds could not be read for 30s"},
		"but holds do not count":        {Release{Override: true}, busy, "go holds cannot be read"},
		"or the release has begun":      {Release{Begun: true}, busy, "go holds cannot be read"},
		"a pipeline that uses no holds": {Release{}, denied, "go holds cannot be read"},
	} {
		c.Unhold = func([]Hold) string { return "ecsdeploy unhold" }
		d := Decide(c.Release, c.Look)
		got := strings.Join(append([]string{"go"}, d.Warnings...), " ")
		if d.Again {
			got = "again"
		} else if d.Refusal != "" {
			got = "refuse " + d.Refusal
		}
		if !strings.HasPrefix(got, c.want) || (c.want == "go" && got != "go") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
