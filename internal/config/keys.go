package config

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// key is a struct field as the file knows it.
type key struct {
	name string
	reflect.StructField
}

// knownKeys spares walking a struct again for each service and step.
var knownKeys sync.Map

func keysOf(t reflect.Type) []key {
	if keys, ok := knownKeys.Load(t); ok {
		return keys.([]key)
	}
	var keys []key
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("key"); name != "" {
			keys = append(keys, key{name, field})
		}
	}
	knownKeys.Store(t, keys)
	return keys
}

func (k key) has(tag string) bool {
	_, ok := k.Tag.Lookup(tag)
	return ok
}

func (k key) choices() []string {
	if !k.has("enum") {
		return nil
	}
	return strings.Split(k.Tag.Get("enum"), "|")
}

func namesOf(keys []key) []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

// find ignores case and separators, so that a key may be spelt just as its flag or as AWS spells it.
func find(keys []key, typed string) (key, bool) {
	i := slices.IndexFunc(keys, func(k key) bool { return k.name == typed })
	if i < 0 {
		i = slices.IndexFunc(keys, func(k key) bool { return document.Fold(k.name) == document.Fold(typed) })
	}
	if i < 0 {
		return key{}, false
	}
	return keys[i], true
}

var (
	settingsKeys   = keysOf(reflect.TypeFor[Settings]())
	releaseKeys    = keysOf(reflect.TypeFor[ReleaseSettings]())
	definitionKeys = keysOf(reflect.TypeFor[Definition]())
)

// KeyOf returns the key that a flag sets, such as "ssm.paths", or "" if it sets none.
func KeyOf(flag string) string {
	if flag == "ssm-path" {
		return "ssm.paths"
	}
	k, _ := find(settingsKeys, flag)
	return k.name
}

// unalias rewrites the two flags whose keys have another name.
func unalias(field document.Field) document.Field {
	switch document.Fold(field.Key) {
	case "var":
		field.Key = "vars"
	case "ssmpath":
		field.Key, field.Value = "ssm", mapOf(field.Position, document.Field{Position: field.Position, Key: "paths", Value: field.Value})
	}
	return field
}

func mapOf(at document.Position, fields ...document.Field) *document.Node {
	return &document.Node{Position: at, Kind: document.Map, Fields: fields}
}

// merge lays over on top of under, and changes neither: maps merge, and all else is replaced.
func merge(under, over *document.Node) *document.Node {
	if under == nil || under.Kind != document.Map || over.Kind != document.Map {
		return over
	}
	merged := mapOf(over.Position, slices.Clone(under.Fields)...)
	index := make(map[string]int, len(under.Fields))
	for i, field := range under.Fields {
		index[field.Key] = i
	}
	for _, field := range over.Fields {
		if i, ok := index[field.Key]; ok {
			field.Value = merge(under.Fields[i].Value, field.Value)
			merged.Fields[i] = field
		} else {
			merged.Fields = append(merged.Fields, field)
		}
	}
	return merged
}

// only returns a map of those fields of n that have these names.
func only(n *document.Node, names ...string) *document.Node {
	return mapOf(n.Position, slices.DeleteFunc(slices.Clone(n.Fields), func(field document.Field) bool {
		return !slices.Contains(names, field.Key)
	})...)
}

// without returns a map of the other fields of n.
func without(n *document.Node, names ...string) *document.Node {
	return mapOf(n.Position, slices.DeleteFunc(slices.Clone(n.Fields), func(field document.Field) bool {
		return slices.Contains(names, field.Key)
	})...)
}
