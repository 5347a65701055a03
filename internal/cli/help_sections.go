package cli

import (
	"slices"
	"strings"
)

// helpSections groups flags by their job, with the common ones first. The section that names no flag
// takes those that no other names, which are mostly one command's own.
var helpSections = []struct{ title, names string }{
	{"Which service", "cluster service env config"},
	{"Which task definition", "image image-from template base revision container literal"},
	{"Options", ""},
	{"Variables", "set-env set-env-file unset-env ssm-path var var-file"},
	{"The rollout", "timeout until no-wait pause skip-unchanged override-hold hotswap"},
	{"What fails a release", "watch max-failed-tasks alarm judge-5xx warn-only"},
	{"After a failure", "on-failure on-interrupt no-rollback"},
	{"Output and history", "output debug commit build-url"},
	{"AWS access", "region profile assume-role"},
	{"CodeDeploy", "codedeploy-application codedeploy-group deployment-config appspec ignore-alarms"},
}

// fewFlags is the most that are easier to read as one list.
const fewFlags = 8

type helpSection struct {
	title string
	flags []*flag
}

// sectionsOf sorts a command's flags into sections, and leaves out the empty ones.
func sectionsOf(flags []*flag) (sections []helpSection) {
	if len(flags) <= fewFlags {
		return []helpSection{{"Flags", flags}}
	}
	rest, others := slices.Clone(flags), 0
	for i, s := range helpSections {
		section := helpSection{title: s.title}
		for name := range strings.FieldsSeq(s.names) {
			if at := slices.IndexFunc(rest, func(f *flag) bool { return f.name == name }); at >= 0 {
				section.flags = append(section.flags, rest[at])
				rest = slices.Delete(rest, at, at+1)
			}
		}
		if s.names == "" {
			others = i
		}
		sections = append(sections, section)
	}
	sections[others].flags = rest
	return slices.DeleteFunc(sections, func(s helpSection) bool { return len(s.flags) == 0 })
}
