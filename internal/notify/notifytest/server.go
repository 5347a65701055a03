// Package notifytest is a loopback server that stands in for Slack, New Relic and a webhook. It
// refuses what their documentation says that they refuse.
package notifytest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

// The only key and entity that New Relic knows here.
const (
	Key    = "NRAK-TEST"
	Entity = "MXxBUE18QVBQTElDQVRJT058MQ"

	slackPath = "/services/T0/B0/token"
)

// Server keeps the messages that it took. Make it outside a synctest bubble.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	slack    []string
	webhook  []map[string]any
	newRelic []Event
}

// Event is NerdGraph's ChangeTrackingCreateEventInput.
type Event struct {
	EntitySearch        struct{ Query string }
	CategoryAndTypeData struct {
		Kind           struct{ Category, Type string }
		CategoryFields struct {
			Deployment struct{ Version, Commit, Changelog, DeepLink string }
		}
	}
	User, Description, ShortDescription, GroupID string
	// Timestamp is in milliseconds.
	Timestamp int64
}

func New(t *testing.T) *Server {
	s, routes := &Server{}, http.NewServeMux()
	routes.HandleFunc("POST /services/", s.takeSlack)
	routes.HandleFunc("POST /graphql", s.takeNewRelic)
	routes.HandleFunc("POST /hook/token", s.takeWebhook)
	routes.Handle("/moved/", http.RedirectHandler("/hook/token", http.StatusFound))
	routes.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })
	routes.HandleFunc("/reset/", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "Cannot POST "+r.URL.Path, http.StatusNotFound)
	})
	s.Server = httptest.NewServer(routes)
	t.Cleanup(s.Close)
	return s
}

func (s *Server) SlackURL() string    { return s.URL + slackPath }
func (s *Server) WebhookURL() string  { return s.URL + "/hook/token" }
func (s *Server) NewRelicURL() string { return s.URL + "/graphql" }

func (s *Server) Slack() []string           { return taken(s, &s.slack) }
func (s *Server) Webhook() []map[string]any { return taken(s, &s.webhook) }
func (s *Server) NewRelic() []Event         { return taken(s, &s.newRelic) }

func taken[T any](s *Server, list *[]T) []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(*list)
}

func take[T any](s *Server, list *[]T, message T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*list = append(*list, message)
}

func decode(r *http.Request, into any) bool {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return r.Header.Get("Content-Type") == "application/json" && decoder.Decode(into) == nil
}

// Pings reports whether Slack could find a mention in text: its markup anywhere, or a name outside code.
func Pings(text string) bool {
	prose := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`").ReplaceAllString(text, "")
	return regexp.MustCompile(`<[!@#]`).MatchString(text) || strings.Contains(prose, "@")
}

func (s *Server) takeSlack(w http.ResponseWriter, r *http.Request) {
	var message struct {
		Text        string
		UnfurlLinks bool `json:"unfurl_links"`
	}
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		fmt.Fprint(w, code)
	}
	switch {
	case r.URL.Path != slackPath:
		refuse(http.StatusNotFound, "channel_not_found")
	case !decode(r, &message):
		refuse(http.StatusBadRequest, "invalid_payload")
	case message.Text == "":
		refuse(http.StatusBadRequest, "no_text")
	case utf8.RuneCountInString(message.Text) > 4000: // Slack itself would split it, and break its code blocks
		refuse(http.StatusBadRequest, "msg_too_long")
	default:
		take(s, &s.slack, message.Text)
		fmt.Fprint(w, "ok")
	}
}

func (s *Server) takeWebhook(w http.ResponseWriter, r *http.Request) {
	var message map[string]any
	if !decode(r, &message) || r.Header.Get("Webhook-Id") == "" || r.Header.Get("Webhook-Timestamp") == "" {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	take(s, &s.webhook, message)
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) takeNewRelic(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query     string
		Variables struct{ Event Event }
	}
	refuse := func(status int, message string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"errors": [{"message": %q}]}`, message)
	}
	valid, event := decode(r, &request), &request.Variables.Event
	kind, deployment := event.CategoryAndTypeData.Kind, event.CategoryAndTypeData.CategoryFields.Deployment
	switch key := r.Header.Get("Api-Key"); {
	case key != Key:
		refuse(http.StatusUnauthorized, "Invalid API key "+key)
	case !valid || !strings.Contains(request.Query, "$event: ChangeTrackingCreateEventInput!") ||
		!strings.Contains(request.Query, "changeTrackingCreateEvent(changeTrackingEvent: $event)"):
		refuse(http.StatusOK, "Argument changeTrackingEvent has an invalid value")
	case event.EntitySearch.Query != "id = '"+Entity+"'":
		refuse(http.StatusOK, "No entity matches the search")
	case kind.Category != "DEPLOYMENT" || !slices.Contains([]string{"BASIC", "ROLLING", "BLUE_GREEN", "CANARY"}, kind.Type):
		refuse(http.StatusOK, "Invalid category and type")
	case deployment.Version == "":
		refuse(http.StatusOK, "A deployment needs a version")
	case max(len(deployment.Version), len(event.Description), len(event.ShortDescription)) > 4096:
		refuse(http.StatusOK, "An attribute is too long")
	default:
		take(s, &s.newRelic, *event)
		fmt.Fprint(w, `{"data": {"changeTrackingCreateEvent": {"changeTrackingEvent": {"changeTrackingId": "1"}}}}`)
	}
}
