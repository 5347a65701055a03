package property

import "slices"

// excuse is a reason why a promise need not be kept. The test counts the seeds in which each one fired, so a
// check asks for its excuses last, once it has found something wrong.
type excuse string

var excuses []excuse

func newExcuse(text string) excuse {
	excuses = append(excuses, excuse(text))
	return excuse(text)
}

var (
	spotJustStruck   = newExcuse("Spot has just taken tasks back")
	healthUnreadable = newExcuse("the targets' health cannot be read")
	crashesUnseen    = newExcuse("late crashes cannot be read")
	previousIsBroken = newExcuse("the previous revision cannot start")
	noDigest         = newExcuse("no digest is on record")
	killUnseen       = newExcuse("no read shows the killed job's release yet")
	killedButPassed  = newExcuse("the killed job's release had no check left to pass")
	killedUntagged   = newExcuse("no tag marks the killed job's release")
	unprovenAtZero   = newExcuse("a task crashed before a scale to zero")
	noRoom           = newExcuse("the service has no room for the rollout")
	disturbed        = newExcuse("a rival, a signal, an outage or an alarm ended the release")
	stagesUnreadable = newExcuse("a blue/green deployment cannot be followed")
	stepUnreadable   = newExcuse("a task step cannot be followed")
	evidenceInErrors = newExcuse("evidence that was asked for met server errors")
	startInErrors    = newExcuse("the start met nothing but errors")
	startLost        = newExcuse("the start may or may not have landed")
	previousUnknown  = newExcuse("every record of the previous revision is denied")
	sameTagRival     = newExcuse("a rival deployed the previous revision, whose tag has moved")
	writesLost       = newExcuse("one write was spoiled again and again")
	wayBackStopped   = newExcuse("an alarm or a person stopped the way back")
	noRecordToUndo   = newExcuse("nothing records the release to undo")
	refusedNoUndo    = newExcuse("a rollback with nothing to undo could not tell")
	rivalJoined      = newExcuse("a revert joined a rival's deployment of the same revision")
	scheduleStuck    = newExcuse("a schedule is on an INACTIVE revision, and may not be moved")
	metricsUnread    = newExcuse("the traffic could not be read, and the run said so")
	trafficCutShort  = newExcuse("a signal or the timeout came before the traffic showed a fault")
)

// excusedBy notes that the excuse fired, if it applies.
func (w *world) excusedBy(e excuse, applies bool) bool {
	if applies && !slices.Contains(w.excused, e) {
		w.excused = append(w.excused, e)
	}
	return applies
}
