package model

import "slices"

// The model says only what the manual promises. Where the manual is silent, it gives no exit code, and the
// event is not played.

type answer int

const (
	no answer = iota
	yes
	unclear
)

// entry is a release on a service's stack.
type entry struct {
	image   string
	release int
	// good is no for a release that failed or never ran, which a rollback passes over.
	good              answer
	failed, movedRule bool
}

type service struct {
	stack []entry
	// undone is whether the last release has been reverted or rolled back.
	undone, held answer
	// wentBack is whether the last deployment was a way back, which is what wait reports.
	wentBack answer
	// dropped is the image that was last rolled back from.
	dropped string
}

func (s *service) top() *entry { return &s.stack[len(s.stack)-1] }

// wayBack is the place in the stack to which a rollback goes, or -1.
func (s *service) wayBack() (place int, clear bool) {
	for place = len(s.stack) - 2; place >= 0 && s.stack[place].good == no; {
		place--
	}
	return place, place < 0 || s.stack[place].good == yes
}

type release struct {
	lists, changes []string
	// unlisted is another tool's release or a --revision, of which no tags list the services.
	unlisted bool
}

type model struct {
	team
	services map[string]*service
	releases []release
	// rule and unlistedRule are the images that api's scheduled tasks run, or "" where nothing is promised.
	rule, unlistedRule string
	// proven is whether --image-from may take what serves.
	proven answer
	// mayBeApart is set once a service of several has gone back alone.
	mayBeApart, scaledToZero bool
}

func newModel(t team) *model {
	m := &model{team: t, services: map[string]*service{}, rule: "1", unlistedRule: "1", proven: unclear}
	for _, name := range t.names {
		m.services[name] = &service{stack: []entry{{image: placeholder, release: -1, good: yes}}}
		m.releaseByHand(name, "1")
	}
	return m
}

func (m *model) selected(e event) []string {
	if e.service == "" {
		return m.names
	}
	return []string{e.service}
}

func (m *model) any(names []string, is func(*service) bool) bool {
	return slices.ContainsFunc(names, func(name string) bool { return is(m.services[name]) })
}

func (m *model) releaseByHand(name, image string) {
	s := m.services[name]
	if top := s.top(); top.good == no && !top.failed {
		top.good = unclear // another tool's revision does not record that the count was still 0
	}
	s.stack, s.undone, s.wentBack = append(s.stack, entry{image: image, release: len(m.releases), good: when(m.scaledToZero, unclear, yes)}), no, no
	m.releases = append(m.releases, release{lists: []string{name}, changes: []string{name}, unlisted: true})
}

func (m *model) goBack(name string, place int) {
	s := m.services[name]
	s.dropped = when(s.top().failed, "", s.top().image)
	s.stack, s.undone, s.wentBack, m.proven = s.stack[:place+1], yes, yes, unclear
}

// settle says where api's scheduled tasks end. Those that are not sure to follow may stay or follow.
func (m *model) settle(rule, unlistedRule bool) {
	serving := m.services["api"].top().image
	m.rule = when(rule || m.rule == serving, serving, "")
	m.unlistedRule = when(unlistedRule, serving, "")
}

// expect plays an event, and gives the exit codes that its last command may have.
func (m *model) expect(e event) []int {
	names := m.selected(e)
	if m.any(m.names, func(s *service) bool { return s.top().failed }) && !slices.Contains([]verb{deploys, rollsBack, holds, unholds, takesImages}, e.verb) {
		return nil
	}
	switch e.verb {
	case deploys:
		return m.deploy(e)
	case rollsBack:
		return m.rollback(e)
	case restarts:
		if exits, stopped := m.stoppedByHold(e); stopped {
			return exits
		}
		for _, name := range names {
			m.services[name].wentBack = no
		}
		m.proven = unclear
		m.settle(false, false)
	case waits, promotes:
		wentBack := m.services[names[0]].wentBack
		if wentBack == unclear || m.any(names, func(s *service) bool {
			return s.wentBack != wentBack || e.verb == promotes && s.held != no || m.busy && isFelt(s.top().image)
		}) {
			return nil
		}
		m.settle(false, false)
		return []int{when(wentBack == yes, 3, 0)}
	case aborts:
		m.settle(false, false)
		return []int{0, 1}
	case holds, unholds:
		for _, name := range names {
			if s := m.services[name]; !e.briefly {
				s.held = when(e.verb == holds, yes, no)
			}
		}
	case takesImages:
		return map[answer][]int{yes: {0}, no: {1}}[when(m.scaledToZero, unclear, m.proven)]
	default:
		return m.byHand(e)
	}
	return []int{0}
}

func (m *model) stoppedByHold(e event) (exits []int, stopped bool) {
	if e.overrideHold {
		return nil, false
	}
	if m.any(m.selected(e), func(s *service) bool { return s.held == yes }) {
		return []int{1}, true
	}
	return nil, m.any(m.selected(e), func(s *service) bool { return s.held == unclear })
}

// byHand is what people and other tools do.
func (m *model) byHand(e event) []int {
	s := m.services[e.service]
	switch e.verb {
	case releasesInConsole:
		m.releaseByHand(e.service, e.tag)
		m.unlistedRule, m.proven = "", unclear
	case undoesInConsole:
		if len(s.stack) < 3 || s.stack[len(s.stack)-2].good != yes {
			return nil
		}
		m.goBack(e.service, len(s.stack)-2)
		s.wentBack, m.mayBeApart = unclear, true
	case resetsPlaceholder: // and a person puts back what served
		if len(s.stack) < 3 || m.scaledToZero || s.top().good != yes {
			return nil
		}
		s.undone, s.wentBack, m.proven = unclear, unclear, unclear
		m.settle(false, false)
	case unpinsRule:
		m.rule = ""
	case scales:
		m.scaledToZero, m.proven = !m.scaledToZero, unclear
		for _, s := range m.services {
			s.top().good = when(s.top().good == no, unclear, s.top().good)
		}
	}
	return []int{0}
}

// images gives the tag that a deploy asks of each service.
func (m *model) images(e event) map[string]string {
	images := map[string]string{}
	for _, name := range m.selected(e) {
		switch s := m.services[name]; {
		case !slices.Contains(e.changes, name):
			images[name] = s.top().image
		case e.flaw != nil && e.changes[0] == name:
			images[name] = e.tag + e.flaw.suffix
		case e.redo && s.dropped != "" && s.dropped != placeholder:
			images[name] = s.dropped
		default:
			images[name] = e.tag
		}
	}
	return images
}

// canJudgeDeploy is false where the manual does not say which release counts as the last good one.
func (m *model) canJudgeDeploy(e event, same []string) bool {
	if (e.flaw != nil || e.manner != awaited) && (m.scaledToZero || m.any(m.selected(e), func(s *service) bool { return s.top().good != yes })) {
		return false
	}
	// Traffic is held against the release before, so one that has slipped through leaves no measure.
	for name, image := range m.images(e) {
		isFlaw := e.flaw != nil && name == e.changes[0]
		if m.judgesTraffic(e) && isFelt(image) && (!isFlaw || isFelt(m.services[name].top().image)) {
			return false
		}
	}
	return !m.any(same, func(s *service) bool {
		return s.top().good != yes || !e.skipUnchanged && s.undone != no || e.manner == thenWait && s.wentBack != no
	})
}

func (m *model) deploy(e event) []int {
	names, images := m.selected(e), m.images(e)
	same := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(e.changes, name) })
	if !m.canJudgeDeploy(e, same) {
		return nil
	}
	if exits, stopped := m.stoppedByHold(e); stopped {
		return when(len(e.changes) == 0 || e.manner != awaited || e.register, nil, exits)
	}

	movesRule := e.config && slices.Contains(names, "api")
	left := e.flaw != nil && (e.manner == leftInPlace || e.manner == thenWait)
	undone := !left && (e.flaw != nil || e.manner == thenAbort || e.manner == thenRollback)
	for _, name := range same {
		s := m.services[name]
		s.wentBack = when(s.wentBack == no, no, unclear)
	}
	for _, name := range e.changes {
		switch s := m.services[name]; {
		case undone && m.needs && name == "worker": // it may not have started
			s.undone, s.wentBack = unclear, unclear
		case undone:
			s.undone, s.wentBack = yes, when(e.manner == crowded, unclear, yes)
		default:
			s.stack = append(s.stack, entry{images[name], len(m.releases), when(left || m.scaledToZero, no, yes), left, movesRule && !left})
			s.undone, s.wentBack, s.dropped = no, no, when(s.dropped == images[name], "", s.dropped)
		}
	}
	if len(e.changes) > 0 {
		m.releases = append(m.releases, release{lists: names, changes: e.changes, unlisted: e.register})
	}
	changesAPI := slices.Contains(e.changes, "api")
	m.settle(movesRule && !left && (changesAPI || !undone), changesAPI && e.manner != crowded)
	m.proven = when(len(e.changes) == 0 || len(names) < len(m.names) || m.scaledToZero, unclear, yes)
	switch {
	case e.manner == thenAbort, e.manner == thenRollback, e.manner == crowded:
		m.proven = unclear
		return when(e.manner == crowded, []int{1, 3, 5}, []int{0})
	case e.flaw != nil && e.flaw.during != nil && e.manner == killedAndRerun:
		m.proven, m.unlistedRule = no, ""
		return []int{1, 3} // the killed job may have reverted it, and its alarm still rings
	case e.flaw != nil:
		m.proven = no
		return []int{when(left, 4, 3)}
	}
	return []int{0}
}

func (m *model) rollback(e event) []int {
	names := m.selected(e)
	leaving, clear := names, true
	if s := m.services[names[0]]; len(m.names) > 1 && (e.service == "" || e.wholeRelease) {
		leaving, clear = m.onLastRelease(e)
	} else if !e.again && !e.to {
		leaving, clear = when(s.undone == yes, nil, names), s.undone != unclear
	}
	// Without our tags, nothing says which of a config's services were released together.
	if m.idle && e.service == "" && (e.again || m.releases[len(m.releases)-1].unlisted) {
		return nil
	}
	if !clear || m.any(leaving, func(s *service) bool { place, clear := s.wayBack(); return place < 0 || !clear }) {
		return nil
	}

	api := m.services["api"].top()
	movesAPI, recorded := slices.Contains(leaving, "api"), api.movedRule && m.rule == api.image
	for _, name := range leaving {
		place, _ := m.services[name].wayBack()
		m.mayBeApart = m.mayBeApart || e.service != "" && !e.wholeRelease || place < len(m.services[name].stack)-2
		m.goBack(name, place)
	}
	m.settle(movesAPI && (e.config || recorded), movesAPI)
	for name, s := range m.services {
		if e.hold && slices.Contains(slices.Concat(names, leaving), name) {
			s.held = yes
		} else if e.hold && e.wholeRelease && s.held == no {
			s.held = unclear
		}
	}
	return []int{0}
}

// onLastRelease gives the services that still run the newest release that lists the event's service.
func (m *model) onLastRelease(e event) (names []string, clear bool) {
	passedOver := false
	for id, r := range slices.Backward(m.releases) {
		if e.service != "" && !slices.Contains(r.lists, e.service) {
			if slices.ContainsFunc(r.changes, func(name string) bool { return m.services[name].top().release != id }) {
				return nil, false // a sibling's later release has been undone or replaced
			}
			continue
		}
		names = slices.DeleteFunc(slices.Clone(r.changes), func(name string) bool { return m.services[name].top().release != id })
		overtaken := m.any(r.changes, func(s *service) bool { return s.top().release > id })
		switch {
		case r.unlisted && (e.service == "" || passedOver), overtaken && (len(names) == 0 || passedOver):
			return nil, false
		case len(names) > 0 || !e.again:
			return names, !passedOver || len(names) == len(r.changes) && len(r.lists) == len(m.names)
		case len(r.lists) < len(m.names):
			return nil, false
		}
		passedOver = true
	}
	return nil, false
}
