package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

func fromFlag(n *document.Node) bool { return n.Line == 0 }

// decode fills into from a tree that a shaper has passed.
func (s *scope) decode(n *document.Node, into reflect.Value, k key) {
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		s.decode(n, into.Elem(), k)
	case reflect.Struct:
		keys := keysOf(into.Type())
		for _, field := range n.Fields {
			k, _ := find(keys, field.Key)
			s.decode(field.Value, into.FieldByIndex(k.Index), k)
		}
	case reflect.Map:
		values := make(map[string]string, len(n.Fields))
		for _, field := range n.Fields {
			if _, beaten := s.opts.Vars[field.Key]; !beaten || k.name != "vars" {
				values[field.Key], _ = s.expand(field.Value, k)
			}
		}
		if k.name == "tags" {
			s.checkTags(n, values)
		}
		into.Set(reflect.ValueOf(values))
	case reflect.Slice:
		into.Set(reflect.MakeSlice(into.Type(), len(n.Items), len(n.Items)))
		for i, item := range n.Items {
			s.decode(item, into.Index(i), k)
		}
	default:
		s.scalar(n, into, k)
	}
}

func (s *scope) scalar(n *document.Node, into reflect.Value, k key) {
	text, ok := s.expand(n, k)
	if !ok || !s.checkName(n, text, k) {
		return
	}
	if k.has("label") && s.opts.LabelsAsTyped {
		text = n.Text
	}
	if k.Type == reflect.TypeFor[Command]() {
		into.SetString(text)
	} else if err := setScalar(into, k, text); err != nil {
		addValueProblem(&s.problems, n, k, err)
	} else if into.Type() == reflect.TypeFor[Path]() && text != "-" {
		dir := s.opts.Dir
		if !fromFlag(n) {
			dir = filepath.Dir(n.File)
		}
		into.SetString(Join(dir, text))
	}
}

// checkName refuses, at its line, a name that would otherwise fail later and with none.
func (s *scope) checkName(n *document.Node, text string, k key) bool {
	if fromFlag(n) || !k.has("aws") {
		return true
	}
	// AWS allows underscores in names.
	if marker := vars.FindForeign(strings.ReplaceAll(text, "__", "_")); marker != "" {
		s.problems.Add(n.Position, "%s", vars.WhyForeign(marker))
		return false
	}
	if k.name == "image" {
		if _, err := taskdef.ParseImage(text[strings.IndexByte(text, '=')+1:]); err != nil {
			s.problems.Add(n.Position, "%v", err)
			return false
		}
	}
	return true
}

// Join resolves a path that a user gave against dir.
func Join(dir, path string) string {
	if dir == "" || filepath.IsAbs(path) || vars.IsURL(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func addValueProblem(problems *document.Problems, n *document.Node, k key, err error) {
	if fromFlag(n) {
		problems.Add(document.Position{}, "%s %v", n.File, err)
	} else {
		problems.Add(n.Position, "%s %v", k.name, err)
	}
}

func setScalar(into reflect.Value, k key, text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("is empty")
	}
	if choices := k.choices(); choices != nil && !slices.Contains(choices, text) {
		return fmt.Errorf("wants one of %s, not %q", strings.Join(choices, ", "), text)
	}
	switch target := into.Addr().Interface().(type) {
	case *Duration:
		duration, err := ParseDuration(text)
		*target = Duration(duration)
		return cmp.Or(err, k.checkPositive(duration > 0))
	case *bool:
		var err error
		*target, err = ParseBool(text)
		return err
	case *int:
		var err error
		*target, err = ParseCount(text)
		return cmp.Or(err, k.checkPositive(*target > 0))
	case *URL:
		return target.set(text)
	case *Token:
		return target.set(text)
	case *CPU:
		return target.set(text)
	case *Memory:
		return target.set(text)
	case *Account:
		if len(text) != 12 || strings.Trim(text, "0123456789") != "" {
			return fmt.Errorf("wants the twelve digits of an AWS account, not %q", text)
		}
	}
	into.SetString(text)
	return nil
}

func (k key) checkPositive(isPositive bool) error {
	if k.has("positive") && !isPositive {
		return errors.New("must be more than zero")
	}
	return nil
}

// ParseDuration reads 15m, 1h30m or plain seconds. Like the other parsers' errors, its error
// follows the name of the setting.
func ParseDuration(text string) (time.Duration, error) {
	spelt := strings.ReplaceAll(text, " ", "")
	if strings.Trim(text, "0123456789.") == "" {
		spelt += "s"
	}
	duration, err := time.ParseDuration(spelt)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("wants a duration such as 15m, or plain seconds, not %q", text)
	}
	return duration, nil
}

// ParseBool reads true and false, in the words that YAML and CI systems use for them.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("wants true or false, not %q", text)
}

// ParseCount reads a whole number that is not negative.
func ParseCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 || count > math.MaxInt32 {
		return 0, fmt.Errorf("wants a whole number from 0 up, not %q", text)
	}
	return count, nil
}
