package cli

import (
	"regexp"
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
	if configNeedsVars(in) {
		add(varFileFlag, in.list(varFileFlag)...)
		for _, pair := range in.list(varFlag) {
			if len(vars.Suspects([]string{pair})) == 0 && in.log.Hide(pair) == pair {
				add(varFlag, pair)
			}
		}
	}
	return strings.Join(words, " ")
}

// configNeedsVars reports whether a command that renders nothing could not read the config without the
// command line's variables.
func configNeedsVars(in *invocation) bool {
	if in.config == nil || in.config.File == "" || len(in.list(varFlag))+len(in.list(varFileFlag)) == 0 {
		return false
	}
	without, err := config.Load(config.Options{
		Dir: in.env.Dir, File: in.text(configFlag), Environment: in.text(envFlag), LookupEnv: in.env.LookupEnv, ReadURL: in.readURL,
		Notifies: true, Judges: true, Version: in.env.Version, OnWrongVersion: config.SkipUnknownKeys,
	})
	return err != nil || without.Profile != in.config.Profile || without.AssumeRole != in.config.AssumeRole || without.Cluster != in.config.Cluster
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes a value that a POSIX shell would otherwise read.
func shellWord(value string) string {
	if plainWord.MatchString(value) {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}
