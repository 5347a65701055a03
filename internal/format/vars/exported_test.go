package vars

import "testing"

func TestAnExportWithNoOutputsIsBlank(t *testing.T) {
	for text, blank := range map[string]bool{
		`{"Stacks":[]}`: true, `{"shop":{}}`: true, `{"Stacks":[{"StackName":"shop"}]}`: true,
		`{"shop":{},"db":{"A":"1"}}`: false, `{"A":""}`: false, `{"A":["x"]}`: false, "hosts: []": false, "# none yet\nshop: {}": false,
	} {
		if set, problems := Parse("f", []byte(text)); problems != nil || (set.BlankFile() != "") != blank {
			t.Errorf("%s gave %+v, %v", text, set, problems)
		}
	}
}

func TestAnEditedExportIsReadOrRefused(t *testing.T) {
	for _, fields := range []string{
		`"A": {"value": "1", "type": "string"}`, `"shop": {"A": "1"}`,
		`"Stacks": [{"StackName": "shop", "Outputs": [{"OutputKey": "A", "OutputValue": "1"}]}]`,
		`"format_version": "1.0", "terraform_version": "1.9.0", "values": {"outputs": {"A": {"value": "1"}}}`,
		`"version": 4, "lineage": "0a", "outputs": {"A": {"value": "1"}}`,
	} {
		for _, text := range []string{"{" + fields + ",}", "// prod\n{" + fields + "}", "# prod\n{" + fields + "}", "{/* prod */" + fields + "}", `{"//": "prod", ` + fields + "}"} {
			if set, problems := Parse("f.json", []byte(text)); problems == nil && set["A"].Text != "1" {
				t.Errorf("%s was read as plain JSON", text)
			}
		}
	}
}
