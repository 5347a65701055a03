package plain

// Verb is what is asked of a release. Its value is the command's name.
type Verb string

// The verbs.
const (
	VerbDeploy   Verb = "deploy"
	VerbRestart  Verb = "restart"
	VerbPromote  Verb = "promote"
	VerbWait     Verb = "wait"
	VerbAbort    Verb = "abort"
	VerbRollback Verb = "rollback"
)

// Changes reports whether the verb may change a service.
func (v Verb) Changes() bool { return v != "" && v != VerbWait }

// GoesBack reports whether the verb undoes a release. Nothing optional may hinder such a verb.
func (v Verb) GoesBack() bool { return v == VerbAbort || v == VerbRollback }

// BringsContent reports whether the verb brings a definition of its own, and so the job's commit.
func (v Verb) BringsContent() bool { return v == VerbDeploy }

// News is what an outcome means to the steps and messages that follow a release.
type News string

// The kinds of news.
const (
	// NoNews covers bad usage, work that an earlier command did, and a pause that a later command will end.
	NoNews      News = ""
	NewsStarted News = "started"
	NewsSuccess News = "success"
	NewsFailure News = "failure"
)

// News says what an outcome of this verb means. pauses says that the release was asked to stop at its pause.
func (v Verb) News(outcome Outcome, pauses bool) News {
	switch {
	case outcome == Invalid, outcome == Unchanged && !v.BringsContent():
		return NoNews
	case outcome == Started && pauses && !v.GoesBack():
		return NoNews
	case !outcome.OK(), v == VerbAbort: // an abort that works is the release's failure
		return NewsFailure
	case !v.Changes():
		return NoNews
	case outcome == Started:
		return NewsStarted
	}
	return NewsSuccess
}

// IsDue reports whether the news calls for a step or a message whose `when` is success, failure or always.
func (n News) IsDue(when string) bool { return n != NoNews && (when == "always" || when == string(n)) }
