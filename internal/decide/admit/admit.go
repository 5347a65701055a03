// Package admit decides whether holds let a release begin, or let one more of its services start.
package admit

import (
	"fmt"
	"strings"
	"time"
)

// Patience is how long a release keeps asking for holds while SSM is throttled or failing.
const Patience = 30 * time.Second

// Hold is one service's. Text says which service is held, by whom, since when and why.
type Hold struct {
	Service, Text string
	// ByRollback means that a rollback or an abort placed it.
	ByRollback bool
}

// Look is one reading of the holds on all of a release's services.
type Look struct {
	Holds []Hold
	// Unread says why some could not be read. Busy means that SSM answered, with throttling or a server error.
	Unread string
	Busy   bool
}

// Request is what asks to go on.
type Request struct {
	// Override means that it was told to go on in spite of holds.
	Override bool
	// Begun means that one of its services has started.
	Begun bool
	// Waited is the time for which SSM has been busy.
	Waited time.Duration
	// Unhold words the command that ends some holds.
	Unhold func([]Hold) string
}

// Decision has a Refusal, or says to look Again, or else admits the release.
type Decision struct {
	Refusal  string
	Again    bool
	Warnings []string
}

// Decide admits a release as a whole. Once it has begun, only the hold of a rollback stops the rest of it.
func Decide(r Request, look Look) Decision {
	var holds []Hold
	for _, hold := range look.Holds {
		if hold.ByRollback || !r.Begun {
			holds = append(holds, hold)
		}
	}
	var d Decision
	switch mayWait := look.Busy && !r.Override && !r.Begun; {
	case len(holds) > 0 && !r.Override:
		return Decision{Refusal: refusal(describe(holds), r.Unhold(holds))}
	case mayWait && r.Waited < Patience:
		return Decision{Again: true}
	case mayWait:
		return Decision{Refusal: fmt.Sprintf("holds could not be read for %s, so there may be one: %s. --override-hold releases in spite of that",
			Patience, strings.TrimSuffix(look.Unread, "."))}
	case look.Unread != "":
		d.Warnings = append(d.Warnings, "holds cannot be read, so any hold goes unseen: "+look.Unread)
	}
	if len(look.Holds) > 0 {
		d.Warnings = append(d.Warnings, describe(look.Holds)+". This release goes on, and the hold stays")
	}
	return d
}

func refusal(held, unhold string) string {
	return strings.TrimSuffix(held, ".") + ". `" + unhold + "` ends the hold, and --override-hold releases in spite of it"
}

// describe gives the first of some holds in full, and names the services of the others.
func describe(holds []Hold) string {
	var others []string
	for _, hold := range holds[1:] {
		others = append(others, hold.Service)
	}
	text := strings.TrimSuffix(holds[0].Text, ".")
	if len(others) > 0 {
		text += " (held too: " + strings.Join(others, ", ") + ")"
	}
	return text
}
