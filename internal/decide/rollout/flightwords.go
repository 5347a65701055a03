package rollout

// Describe says what the deployment is doing, to follow its name in a sentence.
func (f *InFlight) Describe() string {
	switch {
	case f.Reverting:
		return "is being rolled back"
	case f.Failed:
		return "has failed and was left in place"
	case f.Paused:
		return "is paused"
	case f.Moved:
		return "has all the traffic and only keeps the old tasks"
	}
	return "is in flight"
}
