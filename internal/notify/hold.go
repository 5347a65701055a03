package notify

import (
	"fmt"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
)

// HoldMessage tells of a hold or an unhold. A webhook is sent it as it is.
type HoldMessage struct {
	Origin
	// Services has those whose hold has changed.
	Services []HeldService `json:"services"`
	// Unhold holds the commands that end the holds.
	Unhold   []string `json:"unhold,omitempty"`
	Warnings []string `json:"warnings"`
}

// HeldService has the hold that is in force now, and the one that has ended. Either may be nil.
type HeldService struct {
	Cluster string      `json:"cluster"`
	Service string      `json:"service"`
	Hold    *store.Hold `json:"hold"`
	Ended   *store.Hold `json:"ended,omitempty"`
}

func (m HoldMessage) slackText() string {
	headline := ":lock: *held*"
	if m.Services[0].Hold == nil {
		headline = ":unlock: *no longer held*"
	}
	var names, lines []string
	for _, command := range m.Unhold {
		lines = append(lines, "to unhold: "+command)
	}
	for _, s := range m.Services {
		if names = append(names, s.Service); s.Hold != nil {
			lines = append(lines, fmt.Sprintf("%s/%s is held %s", s.Cluster, s.Service, s.Hold))
		} else {
			lines = append(lines, fmt.Sprintf("%s/%s was held %s", s.Cluster, s.Service, s.Ended))
		}
	}
	return m.slackLayout(headline, strings.Join(names, ", "), nil, strings.Join(lines, "\n"), warningLines(m.Warnings))
}
