package fleet

import (
	"fmt"
	"strings"
	"testing"
)

// graphOf takes words such as "worker:api,db".
func graphOf(services string) (Graph, error) {
	var names []string
	var needs [][]string
	for word := range strings.FieldsSeq(services) {
		name, list, _ := strings.Cut(word, ":")
		names, needs = append(names, name), append(needs, strings.FieldsFunc(list, func(r rune) bool { return r == ',' }))
	}
	return NewGraph(names, needs)
}

// A release that passed with one of these would hang, or release a service twice.
func TestUnusableGraphs(t *testing.T) {
	for services, want := range map[string]string{
		"api web web": "web is named twice", "api:db": `needs "db"`, "api:api": "api needs api", "a:b b:c c:b": ": b needs c needs b",
	} {
		if _, err := graphOf(services); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", services, err, want)
		}
	}
}

func TestGraph(t *testing.T) {
	graph, err := graphOf("web:api,db api:db db cron")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		got  any
		want string
	}{
		{graph.Stages(), "[2 1 0 0]"},
		{graph.Dependants(), "[[] [0] [0 1] []]"},
		{graph.Nearest(0, func(at int) bool { return at != 1 }), "[2]"},
		{OfStages([]int{3, 1, 0, 0}), "[[1] [2 3] [] []]"},
	} {
		if got := fmt.Sprint(c.got); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
