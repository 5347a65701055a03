package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func words(orders []Order) string {
	names := []string{"prepare", "verify", "schedules", "withdraw", "start", "skip", "continue", "look", "keep", "revert", "leave"}
	var all []string
	for _, order := range orders {
		if all = append(all, names[order.Action]); order.Action >= Start {
			all[len(all)-1] += fmt.Sprint(order.Member)
		}
	}
	return strings.Join(all, " ")
}

// allOrders gives what is ordered until the members have to answer.
func allOrders(s State) string {
	s.Members = slices.Clone(s.Members)
	var all []Order
	for orders := Next(s); len(orders) > 0; orders = Next(s) {
		s.Record(orders)
		all = append(all, orders...)
	}
	return words(all)
}

func TestNext(t *testing.T) {
	at := func(stage Stage, needs ...int) Member { return Member{Stage: stage, Needs: needs} }
	failed := Member{Stage: Ending, Failed: true, Began: true}
	// The four members of the table in docs/fleets.md: one has failed, one rolls out, one is released, one waits.
	table := func(change func(*Member)) []Member {
		members := []Member{failed, at(Rolling), at(Passed), at(Waiting, 1)}
		for i := range members {
			change(&members[i])
		}
		return members
	}
	plain, stays := func(*Member) {}, func(m *Member) { m.Stays = true }
	signalled := func(detach bool) []Member {
		return table(func(m *Member) { m.Detaches = detach })[1:3]
	}
	for name, c := range map[string]struct {
		State
		want string
	}{
		"revert-all":               {State{Members: table(plain)}, "withdraw skip3 revert1 revert2 revert3"},
		"revert-failed":            {State{Members: table(plain), KeepHealthy: true}, "skip3"},
		"no rollback":              {State{Members: table(stays)}, "skip3"},
		"a signal":                 {State{Members: signalled(false), Interrupted: true}, "withdraw revert0 revert1"},
		"a signal, revert-failed":  {State{Members: signalled(false), Interrupted: true, KeepHealthy: true}, ""},
		"the same, not verified":   {State{Members: signalled(false), Interrupted: true, KeepHealthy: true, Verify: JobDue}, "withdraw revert0 revert1"},
		"a signal, detach":         {State{Members: signalled(true), Interrupted: true}, "withdraw keep1"},
		"detach, not verified":     {State{Members: signalled(true), Interrupted: true, Verify: JobDue}, "withdraw leave1"},
		"a signal after rollouts":  {State{Members: []Member{at(Passed), at(Passed)}, Interrupted: true}, "keep0 keep1"},
		"or amid unasked checks":   {State{Members: []Member{at(Passed), at(RolledOut)}, Interrupted: true}, ""},
		"nothing before prepare":   {State{Members: []Member{at(Waiting)}, Prepare: JobDue}, "prepare"},
		"but a resumed deployment": {State{Members: []Member{at(Waiting), {Resumes: true}}, Prepare: JobDue}, "prepare start1"},
		"a failed migration":       {State{Members: []Member{at(Waiting)}, Prepare: JobFailed}, "withdraw skip0 keep0"},
		"that of a rerun":          {State{Members: []Member{at(Waiting), {Stage: Ended, Resumes: true}}, Prepare: JobFailed}, "withdraw skip0 revert0"},
		"in order of need":         {State{Members: []Member{at(Waiting), at(Waiting, 0), at(Waiting)}}, "start0 start2"},
		"once that is rolled out":  {State{Members: []Member{at(RolledOut), at(Waiting, 0)}}, "start1"},
		"a wait has no order":      {State{Members: []Member{at(Waiting), at(Waiting, 0)}, Unordered: true}, "start0 start1"},
		"an idle member ends so":   {State{Members: []Member{failed, {Idle: true, Needs: []int{0}}}}, "withdraw start1"},
		"verify waits for all":     {State{Members: []Member{at(AwaitsVerify), at(Rolling)}, Verify: JobDue}, ""},
		"and then runs":            {State{Members: []Member{at(AwaitsVerify), at(Passed)}, Verify: JobDue}, "verify"},
		"and lets them go on":      {State{Members: []Member{at(AwaitsVerify), at(Passed)}, Schedules: JobDue}, "continue0"},
		"or takes them back":       {State{Members: []Member{at(Passed), at(AwaitsVerify, 0)}, Verify: JobFailed, KeepHealthy: true}, "withdraw revert1"},
		"or leaves them":           {State{Members: []Member{{Stage: AwaitsVerify, Stays: true}}, Verify: JobFailed}, "withdraw leave0"},
		"schedules move last":      {State{Members: []Member{at(Passed), at(Ended)}, Schedules: JobDue}, "schedules"},
		"with no service, first":   {State{Schedules: JobDue, Verify: JobDue}, "schedules"},
		"and verify follows":       {State{Verify: JobDue}, "verify"},
		"not if it was cut off":    {State{Schedules: JobDue, Interrupted: true}, ""},
		"or was never prepared":    {State{Members: []Member{at(Ended)}, Prepare: JobFailed, Schedules: JobDue, KeepHealthy: true}, ""},
		"a failed move reverts":    {State{Members: []Member{at(Passed)}, Schedules: JobFailed}, "withdraw revert0"},
		"a last look":              {State{Members: []Member{{Stage: Passed, SinceLook: time.Second}, at(Passed)}}, "look0"},
		"that was prompt":          {State{Members: []Member{{Stage: Passed, SinceLook: time.Second}, at(UnderWay)}, Looks: 1}, "keep0 keep1"},
		"but not for ever":         {State{Members: []Member{{Stage: Passed, SinceLook: time.Minute}}, Looks: mostLooks}, "keep0"},
		"dependants go back first": {State{Members: []Member{at(Passed), at(Ended, 0), at(Passed, 1), failed}}, "withdraw revert2"},
		"unless there is a signal": {State{Members: []Member{at(Passed), at(Passed, 0), failed}, Interrupted: true}, "withdraw revert0 revert1"},
	} {
		if got := allOrders(c.State); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
