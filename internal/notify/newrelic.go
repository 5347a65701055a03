package notify

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

const (
	createEvent = `mutation($event: ChangeTrackingCreateEventInput!) {
  changeTrackingCreateEvent(changeTrackingEvent: $event) { changeTrackingEvent { changeTrackingId } }
}`
	// newRelicLimit keeps an attribute under 4,096 bytes, whatever its characters.
	newRelicLimit = 1000
	// oldestMarker stays inside the day within which New Relic takes a timestamp.
	oldestMarker = 23 * time.Hour
)

// NewRelicURL gives NerdGraph's address in a region. The default is us.
func NewRelicURL(region string) string {
	if region == "" || region == "us" {
		return "https://api.newrelic.com/graphql"
	}
	return "https://api." + region + ".newrelic.com/graphql"
}

// NewRelic marks a deployment on an entity's charts, if the command changed a service.
func NewRelic(url, key, entity string) Destination {
	return Destination{
		Name: "New Relic", url: url, header: http.Header{"Api-Key": {key}},
		refusal: func(reply []byte) string {
			return cut(strings.NewReplacer(key, "***", url, "***").Replace(graphQLError(reply)), 300)
		},
		body: func(announcement Announcement) any {
			m, _ := announcement.(Message)
			if !slices.ContainsFunc(m.Services, changed) {
				return nil
			}
			return map[string]any{"query": createEvent, "variables": map[string]any{"event": changeEvent(m, entity)}}
		},
	}
}

func changed(service deploy.Result) bool {
	return !slices.Contains([]deploy.Outcome{deploy.Unchanged, deploy.NotStarted, deploy.Invalid}, service.Outcome)
}

func changeEvent(m Message, entity string) map[string]any {
	summary := m.headline() + ": " + m.serviceNames()
	if m.Environment != "" {
		summary += " in " + m.Environment
	}
	cause, _, _ := strings.Cut(m.cause(), "\n")
	var failed string
	revision := m.Services[0].Requested
	if m.Outcome == deploy.Reverted {
		failed, revision = cmp.Or(strings.Join(m.Images, ", "), taskdef.Name(revision))+" failed", m.Services[0].Serving
	}
	event := attributes(map[string]string{
		"user": m.who(), "shortDescription": summary,
		"description": strings.Join(slices.DeleteFunc(append([]string{summary, m.Note, failed, cause}, m.Warnings...), isEmpty), ". "),
	})
	version := cmp.Or(strings.Join(m.Marker.Images, ", "), taskdef.Name(revision), "unknown")
	if time.Since(m.Marker.Time) < oldestMarker { // otherwise New Relic takes the time of this call
		event["timestamp"] = m.Marker.Time.UnixMilli()
	}
	event["entitySearch"] = map[string]any{"query": "id = '" + entity + "'"}
	event["categoryAndTypeData"] = map[string]any{
		"kind": map[string]any{"category": "DEPLOYMENT", "type": "BASIC"},
		"categoryFields": map[string]any{
			"deployment": attributes(map[string]string{"version": version, "commit": m.Marker.Commit, "deepLink": m.BuildURL}),
		},
	}
	return event
}

func isEmpty(text string) bool { return text == "" }

// attributes leaves out the values that are not known.
func attributes(values map[string]string) map[string]any {
	known := map[string]any{}
	for name, value := range values {
		if value != "" {
			known[name] = cut(value, newRelicLimit)
		}
	}
	return known
}

// graphQLError reads the errors that GraphQL gives even with a status of 200.
func graphQLError(reply []byte) string {
	var answer struct{ Errors []struct{ Message string } }
	if json.Unmarshal(reply, &answer) != nil {
		return "the reply is not NerdGraph's"
	}
	if len(answer.Errors) == 0 {
		return ""
	}
	return cmp.Or(answer.Errors[0].Message, "an error with no message")
}
