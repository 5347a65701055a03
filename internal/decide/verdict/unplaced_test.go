package verdict

import "testing"

func TestJudgeOfUnplacedTasks(t *testing.T) {
	down := Observation{Phase: Rolling, Drains: true, Required: 1, Unplaced: true}
	but := func(change func(*Observation)) []look {
		return []look{at(0, down), at(60, down.with(change)), at(120, down)}
	}
	judgeAll(t, []judgeCase{
		{name: "just under two minutes", looks: []look{at(0, down), at(119, down)}, want: Wait},
		{name: "two minutes", looks: []look{at(0, down), at(120, down)}, want: Failed, says: "the service is down"},
		{name: "an old task ran meanwhile", looks: but(func(o *Observation) { o.Old = 1 }), want: Wait},
		{name: "a task was pending", looks: but(func(o *Observation) { o.Pending = 1 }), want: Wait},
		{name: "a task was provisioning", looks: but(func(o *Observation) { o.Unplaced = false }), want: Wait},
		{name: "the service cannot be read", looks: []look{at(0, down), outage(120, false)}, want: Wait},
		{name: "it was down already", goal: Goal{WasDown: true}, looks: []look{at(0, down), at(120, down)}, want: Wait},
		{name: "a revert waits", goal: Goal{Persistent: true}, looks: []look{at(0, down), at(120, down)}, want: Wait},
	})
}
