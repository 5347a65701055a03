package tags

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheBudgetOfTags(t *testing.T) {
	web := ServiceMarks{ARN: serviceARN, Previous: new("web:1")}
	judged := web
	judged.Unjudged = "yes"
	one := Marks{Services: []ServiceMarks{web}, Release: "r1", Commit: "abc", Build: "https://ci.example/1"}
	scheduled := Marks{Services: []ServiceMarks{judged}, Release: "r1", Schedules: 2}
	for name, c := range map[string]struct {
		marks      Marks
		users      int
		has, lacks []string
		keep       int
	}{
		"room for all":                 {marks: one, users: 10, has: []string{Seal, Release, Commit, Build, Previous(serviceARN), appKey}},
		"the least useful go first":    {marks: one, users: 43, has: []string{Release, Commit, Build}, lacks: []string{appKey}},
		"then all that is not needed":  {marks: one, users: 46, has: []string{Release, Previous(serviceARN)}, lacks: []string{Commit, Build}},
		"and then it is refused":       {marks: one, users: 47, keep: 46},
		"with AWS's limit reached too": {marks: one, users: 50, keep: 46},
		"schedules need their room":    {marks: scheduled, users: 45, keep: 43},
		"and have it":                  {marks: scheduled, users: 43, has: []string{Unjudged(serviceARN)}},
		"a revision with no service":   {marks: Marks{Release: "r1"}, users: 50, lacks: []string{Seal}},
	} {
		def := &definition{Family: new("web")}
		for i := range c.users {
			def.Tags = append(def.Tags, New(fmt.Sprint("user", i), ""))
		}
		SetApp(def, "app")
		_, err := c.marks.Apply(def)
		if want := fmt.Sprint("keep at most ", c.keep); (err != nil) != (c.keep > 0) || (err != nil && !strings.HasSuffix(err.Error(), want)) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
		for _, key := range c.has {
			if !Has(def, key) {
				t.Errorf("%s: %s is missing", name, key)
			}
		}
		for _, key := range c.lacks {
			if index(def.Tags, key) >= 0 {
				t.Errorf("%s: %s is there", name, key)
			}
		}
		if len(Foreign(def.Tags)) != c.users || (err == nil && len(def.Tags)+c.marks.Schedules > maxTags) {
			t.Errorf("%s: %d tags, of which %d are the user's", name, len(def.Tags), len(Foreign(def.Tags)))
		}
	}
}
