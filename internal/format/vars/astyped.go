package vars

import (
	"strconv"
	"strings"
)

func (e *Expander) noteTyped(typed string, values ...string) {
	if e.typed == nil {
		e.typed = map[string]string{}
	}
	for _, value := range values {
		if value != "" && value != typed {
			e.typed[value] = typed
		}
	}
}

// AsTyped puts the placeholders back where a message quotes a text that they gave.
func (e *Expander) AsTyped() *strings.Replacer {
	var pairs []string
	for value, typed := range e.typed {
		pairs = append(pairs, strconv.Quote(value), "the value of "+typed)
	}
	return strings.NewReplacer(pairs...)
}
