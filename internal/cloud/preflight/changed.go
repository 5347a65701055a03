package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// ChangedSecret is an SSM parameter or a Secrets Manager secret, and the time of its last change.
type ChangedSecret struct {
	// Name is a parameter's name, or a secret's ARN.
	Name    string    `json:"name"`
	Changed time.Time `json:"changed"`
}

func (c ChangedSecret) String() string {
	return fmt.Sprintf("%s (%s)", c.Name, c.Changed.UTC().Format("2006-01-02 15:04Z"))
}

// ChangedSecrets finds the secrets of def that were changed after a time of AWS's, newest first. It
// reads no value. The error tells of one that could not be read, and comes with the others.
func ChangedSecrets(ctx context.Context, clients *awsapi.Clients, def *taskdef.Input, since time.Time) (changed []ChangedSecret, err error) {
	if def == nil || since.IsZero() {
		return nil, nil
	}
	c := NewChecker(clients)
	for _, finding := range run(ctx, c.secretProbes(def), c.managedProbes(def)) {
		if err = cmp.Or(err, finding.Err); finding.modified.After(since) {
			changed = append(changed, ChangedSecret{strings.TrimPrefix(finding.Subject, secretSubject), finding.modified})
		}
	}
	slices.SortFunc(changed, func(a, b ChangedSecret) int {
		return cmp.Or(b.Changed.Compare(a.Changed), strings.Compare(a.Name, b.Name))
	})
	return slices.Compact(changed), err
}

// UsedBy keeps the changed secrets that def also has.
func UsedBy(def *taskdef.Input, changed []ChangedSecret) []ChangedSecret {
	used := map[string]bool{}
	for _, secret := range Secrets(def) {
		used[secret.name()] = true
	}
	return slices.DeleteFunc(slices.Clone(changed), func(c ChangedSecret) bool { return !used[c.Name] })
}

// DescribeChanged says in one line which secrets have changed since a revision was released.
func DescribeChanged(changed []ChangedSecret, revision string) string {
	const most = 10
	var names []string
	for _, secret := range changed[:min(len(changed), most)] {
		names = append(names, secret.String())
	}
	if len(changed) > most {
		names = append(names, fmt.Sprintf("and %d more", len(changed)-most))
	}
	return fmt.Sprintf("secrets changed since %s was released: %s", taskdef.Name(revision), strings.Join(names, ", "))
}
