package vars

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// MaxStateBytes is the limit for a Terraform state, which holds every resource beside its outputs.
const MaxStateBytes = 64 << 20

// URLPrefix begins the name of a var file in S3.
const URLPrefix = "s3://"

// IsURL reports whether a var file lies in S3.
func IsURL(path string) bool { return strings.HasPrefix(path, URLPrefix) }

// stateFile is what tells a state from other JSON. The resources, which hold secrets in plain
// text, are skipped unread.
type stateFile struct {
	Version any             `json:"version"`
	Lineage string          `json:"lineage"`
	Outputs json.RawMessage `json:"outputs"`
	Backend struct {
		Type string `json:"type"`
	} `json:"backend"`
	EncryptionVersion string `json:"encryption_version"`

	// The rest is what `terraform show -json` prints.
	FormatVersion    string `json:"format_version"`
	TerraformVersion string `json:"terraform_version"`
	Values           struct {
		Outputs json.RawMessage `json:"outputs"`
	} `json:"values"`
	PlannedValues *struct{} `json:"planned_values"`
}

// parseState reads the outputs of a Terraform or OpenTofu state, as stored or as shown, if text is one.
func parseState(name, text string) (set Set, problems document.Problems, isState bool) {
	const currentVersion = 4.0
	has := func(key string) bool { return strings.Contains(text, `"`+key+`"`) }
	if !has("version") && !has("lineage") && !has("format_version") {
		return nil, nil, false
	}
	var state stateFile
	at := document.Position{File: name}
	syntax, damaged := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), &state))
	version, numbered := state.Version.(float64)
	shown := state.FormatVersion != "" && state.TerraformVersion != ""
	switch {
	case shown && state.PlannedValues != nil:
		problems.Add(at, "is a Terraform plan, whose outputs do not exist yet; apply it, and pass the result of terraform output -json")
	case shown:
		set, problems = stateOutputs(name, text, string(state.Values.Outputs))
	case damaged && (has("terraform_version") && (has("serial") || has("format_version")) || has("lineage") && has("outputs")):
		at.Line = 1 + strings.Count(strings.TrimRight(text[:syntax.Offset], "\n"), "\n")
		problems.Add(at, "this Terraform state is cut short, or is not valid JSON here; fetch it again with terraform state pull")
	case state.Lineage != "" && state.EncryptionVersion != "":
		problems.Add(at, "is an encrypted state; write its outputs to a file with tofu output -json")
	case numbered && state.Backend.Type != "":
		problems.Add(at, "holds the settings of Terraform's backend, and no state; pass the state's s3:// URL, or the result of terraform output -json")
	case version == currentVersion && (state.Lineage != "" || strings.HasPrefix(string(state.Outputs), "{")):
		set, problems = stateOutputs(name, text, string(state.Outputs))
	case state.Lineage != "" && (numbered || state.Outputs != nil):
		problems.Add(at, "is a Terraform state of version %#v, and ecsdeploy reads version %v; pass the result of terraform output -json", state.Version, currentVersion)
	default:
		return nil, nil, false
	}
	return set, problems, true
}

func stateOutputs(name, text, outputs string) (Set, document.Problems) {
	before, _, _ := strings.Cut(text, outputs)
	root, problems := document.ParseJSON(name, strings.Repeat("\n", strings.Count(before, "\n"))+outputs)
	switch {
	case outputs == "":
		return Set{}, nil
	case root == nil:
		return nil, problems
	case !all(root.Fields, func(output *document.Node) bool { return output.Get("value") != nil }):
		problems.Add(root.Position, "an output of this Terraform state has no value")
		return nil, problems
	}
	return terraformOutputs(root), problems
}
