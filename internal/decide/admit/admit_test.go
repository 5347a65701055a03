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
		Request
		Look
		want string
	}{
		"no hold":                       {Request{}, Look{}, "go"},
		"a hold":                        {Request{}, byPerson, "refuse shop/web is held (held too: shop/api). `ecsdeploy unhold`"},
		"overridden":                    {Request{Override: true}, byPerson, "go shop/web is held (held too: shop/api). This release goes on"},
		"placed once it has begun":      {Request{Begun: true}, byPerson, "go shop/web is held"},
		"by a rollback":                 {Request{Begun: true}, byRollback, "refuse shop/web is held"},
		"which is overridden too":       {Request{Begun: true, Override: true}, byRollback, "go shop/web is held"},
		"SSM is busy":                   {Request{}, busy, "again"},
		"for too long":                  {Request{Waited: Patience}, busy, "refuse holds could not be read for 30s"},
		"but holds do not count":        {Request{Override: true}, busy, "go holds cannot be read"},
		"or the release has begun":      {Request{Begun: true}, busy, "go holds cannot be read"},
		"a pipeline that uses no holds": {Request{}, denied, "go holds cannot be read"},
	} {
		c.Unhold = func([]Hold) string { return "ecsdeploy unhold" }
		d := Decide(c.Request, c.Look)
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
