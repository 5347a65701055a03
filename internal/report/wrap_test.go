package report

import (
	"io"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/deploy"
)

func TestFit(t *testing.T) {
	for text, want := range map[string]string{
		"short  enough": "short  enough",
		"these words are too many for one line of forty":                "these words are too many for one line of\nforty",
		"  cause  the rest stands under the last of its columns":        "  cause  the rest stands under the last\n         of its columns",
		"see arn:aws:ecs:us-east-1:123456789012:service/shop/web now":   "see\narn:aws:ecs:us-east-1:123456789012:service/shop/web\nnow",
		"run `ecsdeploy wait --cluster shop --service web` to see it":   "run\n`ecsdeploy wait --cluster shop --service web`\nto see it",
		"to move the rule too, please add `- rule: nightly`, and rerun": "to move the rule too, please add\n`- rule: nightly`, and rerun",
		"  ecsdeploy rollback --cluster shop --service web --again":     "  ecsdeploy rollback --cluster shop --service web --again",
	} {
		equal(t, want, Style{Width: 40}.Fit(text))
		equal(t, text, Style{}.Fit(text))
	}
}

func TestATerminalsLogWrapsOnlyOurOwnWords(t *testing.T) {
	const long = "one two three four five six seven eight nine ten"
	equal(t, `HH:MM:SS warning        one two three four five six seven
                        eight nine ten
HH:MM:SS log            `+long+`
HH:MM:SS                | `+long+`
`, logged(t, Options{Size: func() (int, int) { return 60, 20 }}, func(log *Log) {
		log.Follow("web")
		log.Event(event(deploy.EventWarning, long))
		log.Event(event(deploy.EventLog, long))
		_, _ = io.WriteString(log.StepOutput(), long+"\n")
	}))
}
