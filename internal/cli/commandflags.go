package cli

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

// commandFlags gives the flags that a printed command needs, to reach AWS and read the config as this run did.
// It takes those that came from variables too, since the command may be pasted into another shell.
func commandFlags(in *invocation) string {
	var words []string
	add := func(f *flag, values ...string) {
		for _, value := range values {
			words = append(words, "--"+f.name, shellWord(value))
		}
	}
	for _, f := range []*flag{configFlag, envFlag, profileFlag, assumeRoleFlag} {
		add(f, in.list(f)...)
	}
	needed, given := configVariables(in), in.pairs(varFlag)
	if slices.ContainsFunc(needed, func(name string) bool { _, known := given[name]; return !known }) {
		add(varFileFlag, in.list(varFileFlag)...)
	}
	for _, pair := range in.list(varFlag) {
		if name, value, _ := strings.Cut(pair, "="); slices.Contains(needed, name) && !vars.IsSecret(name, value) {
			add(varFlag, pair)
		}
	}
	return strings.Join(words, " ")
}

// configVariables names the placeholders that a command which renders nothing would fill in the config.
func configVariables(in *invocation) []string {
	if in.config == nil || len(in.config.Variables) == 0 || len(in.list(varFlag))+len(in.list(varFileFlag)) == 0 {
		return nil
	}
	options := in.configOptions()
	options.Renders = false
	if unrendered, err := config.Load(options); err == nil {
		return unrendered.Variables
	}
	return in.config.Variables
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes a value that a POSIX shell would otherwise read.
func shellWord(value string) string {
	if plainWord.MatchString(value) {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}
