package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

const noteIndent = "    "

// table aligns rows of cells, whatever the cells hold.
type table [][]string

func (t *table) row(cells ...string) { *t = append(*t, cells) }

func (t table) writeTo(w io.Writer) {
	for _, line := range t.lines() {
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}

func (t table) lines() []string {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range t {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cellText(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	columns.Flush()
	return slices.DeleteFunc(strings.Split(aligned.String(), "\n"), func(line string) bool { return line == "" })
}

func cellText(text string) string { return strings.ReplaceAll(report.Escape(text), "\t", " ") }

// pageTable is a table that fits a terminal by leaving columns out. It never cuts a cell. Each row may
// have a note, of any length.
type pageTable struct {
	style report.Style
	// rows begins with the headings.
	rows  table
	notes []string
	// optional lists the headings of the columns that may be left out, the most useful first.
	optional []string
	// beforeNote stands between a row and its note, when they share a line.
	beforeNote string
}

func (p *pageTable) row(note string, cells ...string) {
	p.rows, p.notes = append(p.rows, cells), append(p.notes, cellText(note))
}

func (p *pageTable) writeTo(w io.Writer) {
	for i, line := range p.fitted().lines() {
		joined := line + p.beforeNote + p.notes[i]
		switch {
		case p.notes[i] != "" && p.fits(joined):
			fmt.Fprintln(w, joined)
		case p.notes[i] != "" && i > 0:
			fmt.Fprintf(w, "%s\n%s%s\n", strings.TrimRight(line, " "), noteIndent, p.notes[i])
		default:
			fmt.Fprintln(w, strings.TrimRight(line, " "))
		}
	}
}

// fitted takes each optional column in turn, if it says something and there is still room for it.
func (p *pageTable) fitted() table {
	leftOut := p.optional
	for _, heading := range p.optional {
		column := slices.Index(p.rows[0], heading)
		if p.style.Width > 0 && !slices.ContainsFunc(p.rows[1:], func(cells []string) bool { return cells[column] != "-" }) {
			continue
		}
		fewer := slices.DeleteFunc(slices.Clone(leftOut), func(other string) bool { return other == heading })
		if !slices.ContainsFunc(p.without(fewer).lines(), func(line string) bool { return !p.fits(strings.TrimRight(line, " ")) }) {
			leftOut = fewer
		}
	}
	return p.without(leftOut)
}

func (p *pageTable) without(headings []string) table {
	rows := make(table, len(p.rows))
	for i, cells := range p.rows {
		for column, cell := range cells {
			if !slices.Contains(headings, p.rows[0][column]) {
				rows[i] = append(rows[i], cell)
			}
		}
	}
	return rows
}

func (p *pageTable) fits(line string) bool {
	return p.style.Width == 0 || utf8.RuneCountInString(line) <= p.style.Width
}

// shortImage leaves out what is the same in every row, or too long to read: the registry, and most
// of a digest or of a tag that is a commit.
func shortImage(ref string) string {
	image := taskdef.SplitImage(ref)
	if host, path, found := strings.Cut(image.Repository, "/"); found && strings.ContainsAny(host, ".:") {
		image.Repository = path
	}
	if image.Tag = shortCommit(image.Tag); image.Tag != "" {
		image.Digest = ""
	}
	image.Digest = image.Digest[:min(len(image.Digest), len("sha256:")+12)]
	return image.String()
}
