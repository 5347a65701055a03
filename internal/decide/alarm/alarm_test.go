package alarm

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

func TestOnlyAnAlarmThatBeganAfterTheFirstTrafficFails(t *testing.T) {
	noon := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name             string
		state            State
		began            time.Time
		failing, already int
	}{
		{"quiet since after the first traffic", State{Since: noon.Add(time.Minute)}, noon, 0, 0},
		{"rings before any traffic", State{Ringing: true, Since: noon}, time.Time{}, 0, 1},
		{"rang before the first traffic", State{Ringing: true, Since: noon.Add(-time.Second)}, noon, 0, 1},
		{"has rung for as long as is known", State{Ringing: true}, noon, 0, 1},
		{"began with it", State{Ringing: true, Since: noon}, noon, 1, 0},
		{"began after it", State{Ringing: true, Since: noon.Add(time.Minute)}, noon, 1, 0},
	} {
		if failing, already := Judge([]State{c.state}, c.began, nil); len(failing) != c.failing || len(already) != c.already {
			t.Errorf("%s: %v fail and %v rang already", c.name, failing, already)
		}
	}
}

func TestAnAlarmThatThisContentSetOffIsNoExcuse(t *testing.T) {
	noon := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	try := []rollout.Period{{From: noon, To: noon.Add(10 * time.Minute)}}
	for minute, want := range map[int]int{-1: 0, 1: 1, 12: 1, 14: 0} {
		if failing, _ := Judge([]State{{Ringing: true, Since: noon.Add(time.Duration(minute) * time.Minute)}}, time.Time{}, try); len(failing) != want {
			t.Errorf("ringing since minute %d: %d fail", minute, len(failing))
		}
	}
}
