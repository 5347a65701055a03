// Package docs plays each page of the manual from top to bottom against a new sandbox.
//
//   - In a block of sh, each line that starts with ecsdeploy runs; in one of console, each that starts
//     with "$ ecsdeploy". It must exit 0, unless it ends with a comment such as "# exit 3".
//     A line may have quotes, NAME=value in front and "> file" behind.
//   - A block opened with title=FILE is written to that file. The directory starts with only examples/.
//     A block that names a file of examples/ must equal that file.
//   - A line "cd DIR" changes the directory.
//   - <!-- setup: ecsdeploy ... --> runs unseen, and <!-- setup: rm FILE --> removes a file.
//   - In a block opened with norun, and in prose, commands and flags must only exist.
package docs

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// page is a Markdown file, cut into prose and code.
type page struct {
	prose []line
	// script is what to do, in order.
	script []instruction
}

type line struct {
	number int
	text   string
}

// instruction is a file to write, if it has a name, or else a command line.
type instruction struct {
	line
	file  string
	norun bool
}

var (
	setup      = regexp.MustCompile(`^<!-- setup: (.*) -->$`)
	invocation = regexp.MustCompile(`^(cd|(\w+=\S* +)*(\./|bin/)?ecsdeploy) `)
)

func parsePage(text string) page {
	var p page
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		trimmed := strings.TrimSpace(lines[i])
		if match := setup.FindStringSubmatch(trimmed); match != nil {
			p.script = append(p.script, instruction{line: line{i + 1, match[1]}})
		} else if info, fenced := strings.CutPrefix(trimmed, "```"); fenced {
			indent, _, _ := strings.Cut(lines[i], "`")
			first := i + 1
			for i++; i < len(lines) && strings.TrimSpace(lines[i]) != "```"; i++ {
				lines[i] = strings.TrimPrefix(lines[i], indent)
			}
			p.addBlock(strings.Fields(info), first+1, lines[first:i])
		} else {
			p.prose = append(p.prose, line{i + 1, lines[i]})
		}
	}
	return p
}

func (p *page) addBlock(info []string, number int, body []string) {
	for _, word := range info {
		if name, ok := strings.CutPrefix(word, "title="); ok {
			p.script = append(p.script, instruction{line: line{number, strings.Join(body, "\n") + "\n"}, file: name})
			return
		}
	}
	if len(info) == 0 || !slices.Contains([]string{"sh", "bash", "shell", "console"}, info[0]) {
		return
	}
	for i := 0; i < len(body); i++ {
		at := number + i
		text, prompted := strings.CutPrefix(strings.TrimSpace(body[i]), "$ ")
		for ; strings.HasSuffix(text, `\`) && i+1 < len(body); i++ {
			text = strings.TrimSuffix(text, `\`) + body[i+1]
		}
		if invocation.MatchString(text) && (prompted || info[0] != "console") {
			p.script = append(p.script, instruction{line: line{at, text}, norun: slices.Contains(info, "norun")})
		}
	}
}

// command is a command line as a shell would read it.
type command struct {
	Environ []string
	Program string
	Args    []string
	Output  string
	Code    int
}

var (
	token    = regexp.MustCompile(`#.*|(?:'[^']*'|"[^"]*"|[^\s'"])+`)
	quoted   = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	exitCode = regexp.MustCompile(`^# *exits? (\d+)`)
)

func parseCommand(text string) (command, error) {
	var c command
	words := token.FindAllString(text, -1)
	for i := 0; i < len(words); i++ {
		word := quoted.ReplaceAllStringFunc(words[i], func(part string) string { return part[1 : len(part)-1] })
		switch {
		case words[i][0] == '#':
			if match := exitCode.FindStringSubmatch(words[i]); match != nil {
				c.Code, _ = strconv.Atoi(match[1])
			}
		case words[i] == ">" && i+1 < len(words):
			i++
			c.Output = words[i]
		case needsShell(words[i]):
			return c, fmt.Errorf("%s needs a real shell; open the block with norun", words[i])
		case c.Program != "":
			c.Args = append(c.Args, word)
		case strings.Contains(word, "="):
			c.Environ = append(c.Environ, word)
		default:
			c.Program = word
		}
	}
	if len(c.Args) == 0 {
		return c, errors.New("the command has no arguments")
	}
	return c, nil
}

func needsShell(word string) bool {
	expands := slices.ContainsFunc(quoted.FindAllString(word, -1), func(part string) bool {
		return part[0] == '"' && strings.ContainsAny(part, "$`\\")
	})
	return expands || strings.ContainsAny(quoted.ReplaceAllString(word, ""), "$`|&;<>()\\")
}

func TestParsePage(t *testing.T) {
	got := parsePage(strings.ReplaceAll(`prose
<!-- setup: rm a -->
'''yaml title=a.yaml
key: value
'''
  '''console
  $ A=1 ecsdeploy deploy \
    --dry-run
  ecsdeploy v1 is output
  '''
'''sh norun
make
cd shop
ecsdeploy status
'''`, "'", "`"))

	want := page{prose: []line{{1, "prose"}}, script: []instruction{
		{line: line{2, "rm a"}},
		{line: line{4, "key: value\n"}, file: "a.yaml"},
		{line: line{7, "A=1 ecsdeploy deploy   --dry-run"}},
		{line: line{13, "cd shop"}, norun: true},
		{line: line{14, "ecsdeploy status"}, norun: true},
	}}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(page{}, line{}, instruction{})); diff != "" {
		t.Error(diff)
	}
}

func TestParseCommand(t *testing.T) {
	got, err := parseCommand(`A=1 ecsdeploy render --var B='${x} #y' "c d" > out.json  # exit 2: it's invalid`)
	want := command{[]string{"A=1"}, "ecsdeploy", []string{"render", "--var", "B=${x} #y", "c d"}, "out.json", 2}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	for _, text := range []string{"ecsdeploy render | jq", `ecsdeploy deploy --image "web:$TAG"`} {
		if _, err := parseCommand(text); err == nil {
			t.Errorf("%s was taken as it stands", text)
		}
	}
}
