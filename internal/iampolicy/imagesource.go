package iampolicy

import "strings"

// imageSource allows the reads of a release, and none is optional: without them --image-from could
// not see that the source has failed.
func (g grants) imageSource() {
	reads := grants{&Policy{}, g.Needs}
	reads.definitions()
	reads.rollout()
	reads.readTasks("")
	reads.keepReads()
	for _, statement := range reads.Statement {
		added := g.allow("Source"+strings.TrimPrefix(statement.Sid, optional), statement.Action, statement.Resource...)
		for operator, keys := range statement.Condition {
			for key, values := range keys {
				added.where(operator, key, values...)
			}
		}
	}
	g.checkImages() // the release takes its images from these repositories
}
