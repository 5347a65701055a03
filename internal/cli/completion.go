package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// Each script asks the program itself, with the words before the cursor, and so never goes stale.
// Where it gets no answer, the shell completes file names.
var completionScripts = map[string]string{
	"bash": `_ecsdeploy() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do
    [[ $word == "$2"* ]] && COMPREPLY+=("$word")
  done < <("$1" completion words "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null)
  return 0
}
complete -o default -F _ecsdeploy ecsdeploy
`,
	"zsh": `#compdef ecsdeploy
_ecsdeploy() {
  local -a found
  found=(${(f)"$(${words[1]} completion words "${(@)words[2,CURRENT-1]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _ecsdeploy ]]; then _ecsdeploy "$@"; else compdef _ecsdeploy ecsdeploy; fi
`,
	"fish": `function __ecsdeploy_words
    set -l typed (commandline -opc)
    set -l found ($typed[1] completion words $typed[2..] 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path (commandline -ct)
    end
end
complete -c ecsdeploy -f -a '(__ecsdeploy_words)'
`,
}

const shells = "bash|zsh|fish"

func completionCommand() *command {
	return &command{
		name: "completion", args: shells, standalone: true,
		summary:  "print a shell's completion script",
		details:  "It completes commands, flags, their values, and the config's environments.",
		examples: []string{"source <(ecsdeploy completion bash)", "ecsdeploy completion fish | source"},
		run:      runCompletion,
	}
}

func runCompletion(_ context.Context, in *invocation) error {
	if len(in.args) > 0 && in.args[0] == "words" {
		var out strings.Builder
		for _, word := range completions(&in.env, in.args[1:]) {
			out.WriteString(word + "\n")
		}
		return in.write(out.String())
	}
	if len(in.args) != 1 || completionScripts[in.args[0]] == "" {
		return invalid.Errorf("name the shell: ecsdeploy completion %s", shells)
	}
	return in.write(completionScripts[in.args[0]])
}

// completions lists what may follow the words that are typed.
func completions(env *Env, typed []string) []string {
	if len(typed) == 0 || slices.Equal(typed, []string{"help"}) {
		return commandNames()
	}
	c := commandNamed(typed[0])
	if c == nil || slices.Contains(typed, "--") {
		return nil
	}
	if c.args == shells {
		return choicesIn(shells)
	}
	typed = slices.DeleteFunc(slices.Clone(typed), func(word string) bool { return word == "=" }) // bash splits there
	var names []string
	for _, f := range c.flags {
		switch last := typed[len(typed)-1] == "--"+f.name; {
		case last && f == envFlag:
			return environmentWords(env, typed)
		case last && f.value != "":
			return choicesIn(f.value)
		case f.repeats || !slices.Contains(typed, "--"+f.name):
			names = append(names, "--"+f.name)
		}
	}
	return names
}

// choicesIn returns the literal words of a usage such as "current|latest|FAMILY:N".
func choicesIn(usage string) []string {
	return slices.DeleteFunc(strings.Split(usage, "|"), func(word string) bool { return word != strings.ToLower(word) })
}

func environmentWords(env *Env, typed []string) []string {
	opts := config.Options{Dir: env.Dir, File: env.Getenv(configFlag.variable())}
	if i := slices.Index(typed, "--config"); i >= 0 && i+1 < len(typed) {
		opts.File = typed[i+1]
	}
	// A shell puts what it completes on the command line unquoted.
	return slices.DeleteFunc(config.Environments(opts), func(name string) bool {
		return strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-./") != ""
	})
}
