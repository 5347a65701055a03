package inspect

import (
	"slices"
	"time"
)

// JointRelease is one release, rollback or restart, of however many services.
type JointRelease struct {
	// Time is when its first deployment began.
	Time  time.Time `json:"time,omitzero"`
	Parts []Part    `json:"services"`
}

// Part is one service's share in a JointRelease.
type Part struct {
	Cluster string `json:"cluster"`
	Service string `json:"service"`
	HistoryRow
}

// Timeline merges the histories of several services, newest first.
func Timeline(histories []History) []JointRelease {
	timeline := []JointRelease{}
	for _, h := range histories {
		others := len(timeline) // two deployments of one service are never one release
		for _, release := range slices.Backward(h.Releases) {
			part := Part{h.Cluster, h.Service, release}
			i := slices.IndexFunc(timeline[:others], func(joint JointRelease) bool {
				last := joint.Parts[len(joint.Parts)-1]
				return release.run != "" && last.run == release.run && last.Kind == release.Kind && (last.Cluster != h.Cluster || last.Service != h.Service)
			})
			if i < 0 {
				timeline = append(timeline, JointRelease{release.Time, []Part{part}})
				continue
			}
			if timeline[i].Parts = append(timeline[i].Parts, part); release.Time.Before(timeline[i].Time) {
				timeline[i].Time = release.Time
			}
		}
	}
	slices.SortStableFunc(timeline, func(a, b JointRelease) int { return a.Time.Compare(b.Time) })
	slices.Reverse(timeline)
	return timeline
}
