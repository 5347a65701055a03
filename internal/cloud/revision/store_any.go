package revision

// Any reports whether some revision that has been read already matches.
func (s *Store) Any(matches func(*Revision) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, found := range s.byARN {
		if matches(found) {
			return true
		}
	}
	return false
}
