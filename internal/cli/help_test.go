package cli

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

func TestHelpFitsATerminalAndListsEachFlagOnce(t *testing.T) {
	for _, c := range commands() {
		help := c.help(report.Style{Width: 80})
		for line := range strings.SplitSeq(help, "\n") {
			if utf8.RuneCountInString(line) > 80 {
				t.Errorf("%s: this is too long: %s", c.name, line)
			}
		}
		for _, f := range c.flags {
			if n := strings.Count(help, "\n  "+f.typed()+"  ") + strings.Count(help, "\n  "+f.typed()+"\n"); n != 1 {
				t.Errorf("%s lists --%s %d times", c.name, f.name, n)
			}
		}
	}
}

func TestDeploysFlagsBeginWithTheServiceAndEndWithCodeDeploy(t *testing.T) {
	sections := sectionsOf(deployCommand().flags)
	if first, last := sections[0], sections[len(sections)-1]; first.flags[0].name != "cluster" || last.title != "CodeDeploy" {
		t.Errorf("the first is %s, and the last %s", first.title, last.title)
	}
}
