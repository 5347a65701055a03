package controller

import (
	"strings"
	"testing"
)

// This text stands on users' deployments, so every later version must read it.
func TestVersion1DescriptionsStayReadable(t *testing.T) {
	const stored = "ecsdeploy/1 run=ABCDEFGHIJKL revision=web:9 previous=web:8 restores=web:7 unproven=d-1 commit=0a1b build=https://ci.example/1?a=b"
	for key, want := range map[string]string{"run": "ABCDEFGHIJKL", "revision": "web:9", "previous": "web:8", "restores": "web:7", "unproven": "d-1", "build": "https://ci.example/1?a=b"} {
		if got := described(stored, key); got != want {
			t.Errorf("%s = %q, want %q", key, got, want)
		}
	}
	if got := described("by hand, previous=web:1", "previous"); got != "" {
		t.Errorf("a person's description gave %q", got)
	}
}

func TestADescriptionCannotBeForgedOrOverflow(t *testing.T) {
	text := describe("revision", "web:9", "commit", "x previous=web:1\né", "build", strings.Repeat("y", 600), "empty", "")
	if want := "ecsdeploy/1 revision=web:9 commit=x_previous=web:1__"; text != want {
		t.Errorf("got %q, want %q", text, want)
	}
}
