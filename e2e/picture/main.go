// Command picture draws a release's log as an SVG, for the README. Run it against `ecsdeploy sandbox --real-time`,
// with a config that has cluster: shop, service: web and base: current:
//
//	release='ecsdeploy deploy --image shop/web:42-errors'
//	$release 2>&1 | go run ./e2e/picture "$release" > docs/revert.svg
//
// It leaves out ECS's own events, the console link, and all but the last of each run of task counts. It wraps long
// lines, and changes nothing else.
package main

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"log"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
)

const (
	characterWidth = 7.9
	lineHeight     = 19
	margin         = 16
	clockEnd       = 9
	labelEnd       = 24
	columns        = 108
	plain          = "#e6edf3"
	faint          = "#8b949e"
)

var colours = map[string]string{
	"task failed": "#ff7b72", "failed": "#ff7b72", "reverting": "#d29922", "reverted": "#d29922",
	"likely fix": "#79c0ff", "log": "#79c0ff",
}

var (
	link = regexp.MustCompile(` +https://\S+`)
	// fitting matches as many words as fit beside the label.
	fitting = regexp.MustCompile(fmt.Sprintf(`\S.{0,%d}(?: |$)`, columns-labelEnd-1))
)

func main() {
	text, err := io.ReadAll(os.Stdin)
	if err != nil || len(os.Args) != 2 {
		log.Fatal("usage: picture COMMAND < LOG")
	}
	lines := strings.Split(link.ReplaceAllString(string(text), ""), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return len(line) < labelEnd || labelOf(line) == "ecs" })
	rows := []string{span(plain, "$ "+os.Args[1])}
	for i, line := range lines {
		if labelOf(line) == "tasks" && i+1 < len(lines) && labelOf(lines[i+1]) == "tasks" {
			continue
		}
		start := span(faint, line[:clockEnd]) + span(cmp.Or(colours[labelOf(line)], faint), line[clockEnd:labelEnd])
		for _, part := range fitting.FindAllString(line[labelEnd:], -1) {
			rows, start = append(rows, start+span(plain, part)), span(faint, strings.Repeat(" ", labelEnd))
		}
	}
	width, height := int(math.Ceil(columns*characterWidth))+2*margin, len(rows)*lineHeight+2*margin
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="ui-monospace,Menlo,Consolas,monospace" font-size="13">`+"\n", width, height)
	fmt.Printf(`<rect width="%d" height="%d" rx="6" fill="#0d1117"/>`+"\n", width, height)
	for i, row := range rows {
		fmt.Printf(`<text x="%d" y="%d" xml:space="preserve" style="white-space:pre">%s</text>`+"\n", margin, margin+(i+1)*lineHeight-5, row)
	}
	fmt.Println("</svg>")
}

func labelOf(line string) string { return strings.TrimSpace(line[clockEnd:labelEnd]) }

func span(colour, text string) string {
	return fmt.Sprintf(`<tspan fill="%s">%s</tspan>`, colour, html.EscapeString(text))
}
