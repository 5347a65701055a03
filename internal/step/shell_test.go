package step

import (
	"slices"
	"strings"
	"testing"
)

type writes []string

func (w *writes) Write(data []byte) (int, error) {
	*w = append(*w, string(data))
	return len(data), nil
}

func TestALineIsRelayedWholeOrNotAtAll(t *testing.T) {
	const leftOut = "(a line of over 1 MiB is left out)\n"
	filler := strings.Repeat("x", longestLine-10)
	for name, c := range map[string]struct {
		text string
		want writes
	}{
		"long":           {filler + " a secret\nend", writes{filler + " a secret\n", "end\n"}},
		"too long":       {"a\n" + filler + " a longer secret\nend\n", writes{"a\n", leftOut, "end\n"}},
		"with no end":    {filler + filler + filler, writes{leftOut}},
		"a progress bar": {filler + "\ra longer secret\n", writes{filler + "\r", "a longer secret\n"}},
	} {
		var got writes
		if relayLines(&got, strings.NewReader(c.text)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %.20q", name, got)
		}
	}
}
