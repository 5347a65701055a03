package vars

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

var files = map[string]struct {
	text string
	// want gives each name's text, or after a ! a part of why it cannot be used.
	want map[string]string
}{
	"dotenv": {
		"\ufeff# top\r\n\r\nexport A=pa$WORD1 # remark\r\n  B = a#b\r\nC=#fff\r\nD= # none\r\nE=x=y, z\r\nA=pa$WORD1\r\nF=C:\\temp",
		map[string]string{"A": "pa$WORD1", "B": "a#b", "C": "#fff", "D": "", "E": "x=y, z", "F": `C:\temp`},
	},
	"dotenv quotes": {
		"A=\"one\ntwo # x\" # remark\nB='it \"is\" \\n'\nC=\"say \\\"hi\\\"\\n\\\\\"\nD=\"\\d+\"\nE=\" \"\nF=it's\n",
		map[string]string{"A": "one\ntwo # x", "B": `it "is" \n`, "C": "say \"hi\"\n\\", "D": `\d+`, "E": " ", "F": "it's"},
	},
	"flat JSON": {`{"A": 1.10, "B": true, "C": [1], "D": null, "E": {"x": 1}}`, map[string]string{"A": "1.10", "B": "true", "C": "!a list", "D": "!null", "E": "!a map"}},
	"flat YAML": {"A: 0123\nB:\nC: x=y\nD: !secret\n", map[string]string{"A": "0123", "B": "", "C": "x=y", "D": "!a YAML tag at"}},
	"Terraform": {
		`{"a": {"sensitive": false, "type": "number", "value": 5}, "b": {"type": ["list", "string"], "value": []}}`,
		map[string]string{"a": "5", "b": "!a list"},
	},
	"terraform show": {
		`{"format_version": "1.0", "terraform_version": "1.9.0", "values": {"outputs": {"a": {"sensitive": false, "value": "1"}}, "root_module": {}}}`,
		map[string]string{"a": "1"},
	},
	"describe-stacks": {
		`{"Stacks": [{"StackName": "One", "Outputs": [{"OutputKey": "Url", "OutputValue": "1"}, {"OutputKey": "Own", "OutputValue": "o"}]},
			{"StackName": "Two", "Outputs": [{"OutputKey": "Url", "OutputValue": "2"}]}, {"StackName": "None"}]}`,
		map[string]string{"Own": "o", "Url": "!stacks One and Two", "Two.Url": "2"},
	},
	"one stack, as YAML":  {"StackName: One\nOutputs:\n- {OutputKey: Url, OutputValue: '1'}", map[string]string{"Url": "1", "One.Url": "1"}},
	"a stack's outputs":   {`[{"OutputKey": "Url", "OutputValue": "1"}]`, map[string]string{"Url": "1"}},
	"their keys as names": {`{"Stacks": "two", "values": "three", "format_version": "4"}`, map[string]string{"Stacks": "two", "values": "three"}},
	"CDK": {
		`{"One": {"Same": "s", "Url": "1"}, "Two": {"Same": "s", "Url": "2"}}`,
		map[string]string{"Same": "s", "Url": "!stacks One and Two", "One.Url": "1", "Two.Url": "2"},
	},
}

func TestParseReads(t *testing.T) {
	for name, c := range files {
		set, problems := Parse("f", []byte(c.text))
		if problems != nil {
			t.Errorf("%s: %v", name, problems)
		}
		for key, want := range c.want {
			got, found := set[key]
			if why, unusable := strings.CutPrefix(want, "!"); unusable && !strings.Contains(got.Unusable, why) || !unusable && (!found || got != Value{Text: want}) {
				t.Errorf("%s: %s is %+v, want %q", name, key, got, want)
			}
		}
	}
}

var badFiles = map[string]string{
	"A=1\nB=\"secret\n":      "f:2: the value of B has a quote that is never closed",
	"A='x\ny'\nB='se'cret\n": "f:3: the value of B goes on after its closing quote",
	`{"format_version": "1.2", "terraform_version": "1.9.0", "planned_values": {}}`: "f: is a Terraform plan",
	"A=1\nsecret\n":               "f:2: expected NAME=value",
	"secret\nA=1\n":               "f:1: expected NAME=value",
	"A=1\n\nA=secret\n":           "f:3: duplicate name A; line 1",
	"A=\"C:\\temp\\secret\"\n":    "f:1: the value of A has a \\n, \\r or \\t",
	"A=“secret”\n":                "f:1: the value of A begins with a curly quote",
	"[\"secret\"]":                "f:1:1: a var file holds names and their values, not a list",
	"{\"A\": 1,\n\"A\": \"two\"}": `f:2:1: duplicate key "A"`,
}

func TestParseRefusesWithoutShowingValues(t *testing.T) {
	for text, want := range badFiles {
		_, problems := Parse("f", []byte(text))
		if got := fmt.Sprint(problems); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

// FuzzVarFile wants variables or a problem for any bytes, and any text to survive double quotes.
func FuzzVarFile(f *testing.F) {
	for _, c := range files {
		f.Add(c.text)
	}
	for text := range badFiles {
		f.Add(text)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", `\r`)
	f.Fuzz(func(t *testing.T, text string) {
		if set, problems := Parse("f", []byte(text)); set == nil && len(problems) == 0 {
			t.Fatal("neither variables nor problems")
		}
		set, problems := Parse("f", []byte("A=\""+quote.Replace(text)+"\"\nB=1\n"))
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") || strings.Index(text, ":\r") == 1 { // C:\r could be a path
			return
		}
		if problems != nil || set["A"].Text != text || set["B"].Text != "1" {
			t.Fatalf("read back %+v, %v", set, problems)
		}
	})
}
