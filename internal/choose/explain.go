package choose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

const maxCandidates = 6

func (s *WayBack) explain(pick history.Pick) []string {
	target := pick.Target
	lines := []string{"going back to " + s.describe(target), "why: " + pick.Evidence}
	if s.Past.Incomplete != nil {
		lines = append(lines, unreadHistory(s.Past.Incomplete))
	}
	return append(lines, "the same as: "+s.command("rollback", "--to", taskdef.Name(target.Revision)))
}

func unreadHistory(err error) string {
	if awsapi.IsDenied(err) {
		return "the service's history could not be read: " + awsapi.Action(err) + " is denied"
	}
	return "the service's history could not be read: " + awsapi.Explain(err)
}

func (s *WayBack) describe(entry *history.Entry) string {
	text := fmt.Sprintf("%s, image %s", taskdef.Name(entry.Revision), revision.AppImage(s.Reader.Revisions.Definition(entry.Revision)))
	switch {
	case !entry.Time.IsZero():
		return text + ", deployed " + age(entry.Time)
	case !entry.Registered.IsZero():
		return text + ", registered " + age(entry.Registered)
	}
	return text
}

func age(then time.Time) string {
	switch elapsed := time.Since(then); {
	case elapsed >= 48*time.Hour:
		return fmt.Sprintf("%d days ago", int(elapsed.Hours()/24))
	case elapsed >= 2*time.Hour:
		return fmt.Sprintf("%d hours ago", int(elapsed.Hours()))
	case elapsed >= 2*time.Minute:
		return fmt.Sprintf("%d minutes ago", int(elapsed.Minutes()))
	}
	return "moments ago"
}

// noTarget lists what a person could choose: the history first, then the family's earlier revisions.
func (s *WayBack) noTarget(ctx context.Context, doubt string) error {
	past, state := s.Past, s.Past.State
	listed := map[string]bool{state.Serving: true}
	var lines []string
	add := func(entry *history.Entry, note string) {
		if s.Reader.Revisions.Known(entry.Revision) != nil && !listed[entry.Revision] && len(lines) < maxCandidates {
			listed[entry.Revision] = true
			lines = append(lines, fmt.Sprintf("  %s (%s)", s.describe(entry), note))
		}
	}
	for _, entry := range slices.Backward(past.Entries) {
		add(&entry, string(entry.Ending))
	}
	current := aws.ToString(state.Service.TaskDefinition)
	for n := taskdef.Revision(current) - 1; n > 0 && n >= taskdef.Revision(current)-maxCandidates && len(lines) < maxCandidates; n-- {
		if found, err := s.Reader.Revisions.Get(awsapi.Optional(ctx), revision.Name(taskdef.Family(current), n)); err == nil {
			add(entryOf(found), "not known to have served")
		}
	}
	text := "no trustworthy target: " + doubt
	if past.Incomplete != nil {
		text += "; " + unreadHistory(past.Incomplete)
	}
	text += "\nName one with: " + s.command("rollback", "--to", "FAMILY:N")
	if len(lines) > 0 {
		text += "\nCandidates:\n" + strings.Join(lines, "\n")
	}
	return errors.New(text)
}
