package plain

import "testing"

func TestWhichStepsAndMessagesAreDue(t *testing.T) {
	for _, c := range []struct {
		verb    Verb
		outcome Outcome
		pauses  bool
		want    string
	}{
		{VerbDeploy, Released, false, "success always"},
		{VerbDeploy, Unchanged, false, "success always"},
		{VerbDeploy, Started, false, "always"},
		{VerbDeploy, Started, true, ""},
		{VerbDeploy, NotStarted, false, "failure always"},
		{VerbDeploy, Reverted, true, "failure always"},
		{VerbDeploy, Invalid, false, ""},
		{VerbPromote, Unchanged, false, ""},
		{VerbRollback, Released, false, "success always"},
		{VerbRollback, Started, true, "always"},
		{VerbRollback, Unchanged, false, ""},
		{VerbAbort, Released, false, "failure always"},
		{VerbAbort, Unchanged, false, ""},
		{VerbWait, Released, false, ""},
		{VerbWait, Reverted, false, "failure always"},
	} {
		news, got := c.verb.News(c.outcome, c.pauses), ""
		for _, when := range []string{"success", "failure", "always"} {
			if news.IsDue(when) {
				got += " " + when
			}
		}
		if got != " "+c.want && got != c.want {
			t.Errorf("%s, %s, pauses %v: got %q, want %q", c.verb, c.outcome, c.pauses, got, c.want)
		}
	}
}
