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

func TestALongLineIsBrokenBetweenWords(t *testing.T) {
	filler := strings.Repeat("x", longestLine-5)
	var got writes
	relayLines(&got, strings.NewReader(filler+" a-secret\n"+filler+"0123456789"))
	if want := (writes{filler + " ", "a-secret\n", filler + "01234", "56789\n"}); !slices.Equal(got, want) {
		t.Errorf("got %.20q", got)
	}
}
