package report

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

func equal(t *testing.T, want, got string) {
	t.Helper()
	if want != got {
		t.Errorf("want:\n%s\ngot:\n%s", want, got)
	}
}

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"grüß\tdich C:\\x a::b": "grüß\tdich C:\\x a::b",
		"a\r\nb\b":              `a\r\nb\b`,
		"\x1b]0;title\a":        `\x1b]0;title\a`,
		"\u009b2J\u202e\u2028":  `\u009b2J\u202e\u2028`,
		"\xff":                  `\xff`,
		" \t::error::x":         " \t: :error::x",
		"\u200b::error::x":      "\u200b: :error::x",
		"a ###[error]x":         "a ### [error]x",
	} {
		equal(t, want, Escape(text))
	}
}

func FuzzEscapeAndJSON(f *testing.F) {
	for _, seed := range []string{"\n::set-output name=a::b", "##[##[", "\x1b[2J\u0085\x7f", `a\": "`, ":::"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		data, err := new(Secrets).JSON([]string{text})
		var back []string
		if err != nil || json.Unmarshal(data, &back) != nil || utf8.ValidString(text) && back[0] != text {
			t.Errorf("%q became %s, %v", text, data, err)
		}
		for _, line := range append(strings.Split(string(data), "\n"), Escape(text)) {
			acts := strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && isControl(r) })
			if acts || !utf8.ValidString(line) || strings.Contains(line, "##[") || strings.HasPrefix(strings.TrimSpace(line), "::") {
				t.Errorf("%q became %q", text, line)
			}
		}
	})
}

func TestSecretsAreHiddenInEveryForm(t *testing.T) {
	var s Secrets
	s.Add(`pa"ss`, "line one\nline two", "name", "7")
	equal(t, "*** *** *** | *** | web:7", s.Clean(`pa"ss pa\"ss line one\nline two | line two | web:7`))
	data, _ := s.JSON(map[string]string{"name": `is pa"ss`})
	equal(t, "{\n  \"name\": \"is ***\"\n}\n", string(data))
}

func TestDiff(t *testing.T) {
	var s Secrets
	s.Add("new-secret")
	equal(t, `- cpu: 256
+ cpu: 512
- env[KEY]: ***
+ env[KEY]: ***
+ env[EMPTY]: ""
- env[\x1b]: "a\n::error::b"
`, Diff(s.HideChanges([]taskdef.Change{
		{Path: "cpu", From: "256", To: "512", Kind: taskdef.Changed},
		{Path: "env[KEY]", From: "old-secret", To: "x new-secret", Kind: taskdef.Changed},
		{Path: "env[EMPTY]", Kind: taskdef.Added},
		{Path: "env[\x1b]", From: "a\n::error::b", Kind: taskdef.Removed},
	}), false))
}
