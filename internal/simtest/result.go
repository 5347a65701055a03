package simtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Result is the JSON that pipelines script against. It is spelt out here, so that a rename breaks a test.
type Result struct {
	Outcome  string          `json:"outcome"`
	Reason   string          `json:"reason"`
	Services []ServiceResult `json:"services"`
	Steps    []StepResult    `json:"steps"`
}

type StepResult struct {
	Name     string `json:"name"`
	Status   string `json:"status"`
	ExitCode *int   `json:"exitCode"`
	Task     string `json:"task"`
}

type ServiceResult struct {
	Cluster      string                                  `json:"cluster"`
	Service      string                                  `json:"service"`
	Outcome      string                                  `json:"outcome"`
	Previous     string                                  `json:"previous"`
	Requested    string                                  `json:"requested"`
	Serving      string                                  `json:"serving"`
	DeploymentID string                                  `json:"deploymentId"`
	Command      string                                  `json:"command"`
	Warnings     []string                                `json:"warnings"`
	Checks       []struct{ Name, Status, Detail string } `json:"checks"`
}

// Decode fails the test unless standard output is exactly one JSON value.
func Decode[T any](e *Ending) (value T) {
	e.w.Helper()
	if err := json.Unmarshal([]byte(e.Stdout), &value); err != nil {
		e.w.Fatalf("%v in:\n%s", err, e.Stdout)
	}
	return value
}

func (e *Ending) Result() Result {
	e.w.Helper()
	return Decode[Result](e)
}

// Service is the result of the job's only service, or of the one given to Of.
func (e *Ending) Service() ServiceResult {
	e.w.Helper()
	services := e.services()
	if len(services) != 1 {
		e.w.Fatalf("want one service in:\n%s", e.Stdout)
	}
	return services[0]
}

func (e *Ending) services() []ServiceResult {
	e.w.Helper()
	return slices.DeleteFunc(e.Result().Services, func(s ServiceResult) bool { return e.narrowed && s.Service != e.name })
}

// Field is the value at a path such as "services.0.state" in the JSON on standard output, or nil.
func (e *Ending) Field(path string) any {
	e.w.Helper()
	node := Decode[any](e)
	for key := range strings.SplitSeq(path, ".") {
		object, _ := node.(map[string]any)
		list, _ := node.([]any)
		node = object[key]
		if i, err := strconv.Atoi(key); err == nil && i < len(list) {
			node = list[i]
		}
	}
	return node
}

// Has compares a Field with a value, as both print.
func (e *Ending) Has(path string, want any) *Ending {
	e.w.Helper()
	got := e.Field(path)
	e.w.Expect(fmt.Sprint(got) == fmt.Sprint(want), "%s is %v, want %v in:\n%s", path, got, want, e.Stdout)
	return e
}

// Check gives the status of one of the service's checks, or "" if the result has none of that name.
func (e *Ending) Check(name string) string {
	e.w.Helper()
	for _, check := range e.Service().Checks {
		if check.Name == name {
			return check.Status
		}
	}
	return ""
}

// DidNotPass checks that the result does not vouch for the release by this check.
func (e *Ending) DidNotPass(check string) *Ending {
	e.w.Helper()
	e.w.Expect(e.Check(check) != "passed", "the check %s has passed", check)
	return e
}
