package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// nameKeys are the JSON keys whose values are names, images or commands, and never free text.
var nameKeys = []string{
	"account", "appImage", "by", "cluster", "command", "commit", "container", "copyOf", "deployment", "deploymentId",
	"digest", "environment", "image", "images", "outcome", "region", "service", "state", "status", "strategy",
}

// KeepNames has the names in a result stay whole, in whatever form the result is shown.
func (s *Secrets) KeepNames(result any) {
	var tree any
	if data, err := json.Marshal(result); err == nil && json.Unmarshal(data, &tree) == nil {
		s.keepNames("", tree)
	}
}

func (s *Secrets) keepNames(key string, node any) {
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			s.keepNames(key, child)
		}
	case []any:
		for _, child := range node {
			s.keepNames(key, child)
		}
	case string:
		if slices.Contains(nameKeys, key) {
			s.Keep(node)
		} else if strings.Contains(node, ":task-definition/") && arnPattern().FindString(node) == node {
			s.Keep(taskdef.Family(node))
		}
	}
}

// JSON returns value indented, with nothing masked.
func JSON(value any) ([]byte, error) {
	data, err := marshal(value)
	return DefuseJSON(data), err
}

// JSON returns value indented, with the secrets in its free text hidden.
func (s *Secrets) JSON(value any) ([]byte, error) {
	data, err := marshal(value)
	if err != nil {
		return nil, err
	}
	s.KeepNames(value)
	var out []byte
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return DefuseJSON(append(out, data...)), nil
		}
		end := start + quotedLength(data[start:])
		quoted := data[start:end]
		if isKey := data[end] == ':'; !isKey {
			quoted = s.hideQuoted(quoted)
		}
		out, data = append(append(out, data[:start]...), quoted...), data[end:]
	}
}

func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}

func quotedLength(data []byte) int {
	i := 1
	for ; data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i + 1
}

func (s *Secrets) hideQuoted(quoted []byte) []byte {
	var text string
	_ = json.Unmarshal(quoted, &text) // the encoder wrote it
	hidden := s.Hide(text)
	if hidden == text {
		return quoted
	}
	quoted, _ = marshal(hidden)
	return bytes.TrimSpace(quoted)
}

// DefuseJSON spells the same value in a way that means nothing to a terminal or a CI system.
func DefuseJSON(data []byte) []byte {
	var out bytes.Buffer
	for _, r := range strings.ReplaceAll(string(data), "##[", `##\u005b`) {
		if r > '~' && isControl(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.Bytes()
}
