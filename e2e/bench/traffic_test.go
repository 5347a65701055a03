//go:build bench

package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/errorrate"
	slowness "github.com/ecsdeploy/ecsdeploy/internal/decide/latency"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

const (
	releasesPerCell = 1000
	usualErrors     = 0.002
	usualLatency    = 100 * time.Millisecond
	minutesBefore   = int(traffic.Baseline / time.Minute)
	minutesDrawn    = minutesBefore + 20
	batchInterval   = 15 * time.Second

	// canaryHangLag is longer than batchInterval: the first 504s to show are often those of a canary's first part
	// of a minute, which is not judged.
	canaryHangLag = 30 * time.Second
)

// flaw is what a release does, so many minutes after its first traffic.
type flaw func(age float64) (errors, hangs, slower float64)

func steadily(errors, hangs, slower float64) flaw {
	return func(float64) (float64, float64, float64) { return errors, hangs, slower }
}

func warmUp(age float64) (errors, hangs, slower float64) { return 0, 0, 7 * max(0, 1-age/5) }

func roughStart(age float64) (errors, hangs, slower float64) {
	if age < 2 {
		errors = 0.1
	}
	return errors, 0, 0
}

// TestTraffic plays seeded traffic to the rules for errors and latency together, as a plain deploy reads it.
func TestTraffic(t *testing.T) {
	healthy := newTable(t, "Healthy releases that a plain deploy reverts", "requests a second", "release",
		"plain", "five minutes of warm-up", "a tenth fail for two minutes", "minutes from full traffic to the pass: mean")
	bad := newTable(t, "Bad releases that it reverts", "requests a second", "release", "5% fail", "5% hang", "three times as slow",
		"half fail: seconds from showing, mean", "half hang: the same")
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	// These two come so near their limits at 5 requests a second that only their mean over all loads is held to them.
	var roughReverted, passed sample
	for _, canary := range []bool{false, true} {
		for _, perSecond := range []float64{5, 50, 1000} {
			l, kind := load{perSecond, canary}, map[bool]string{false: "rolling", true: "10% canary"}[canary]
			plain, warm, rough := l.play(steadily(0, 0, 0)), l.play(warmUp), l.play(roughStart)
			healthy.row(fmt.Sprint(perSecond), kind, percent(plain.reverted), percent(warm.reverted), percent(rough.reverted), fmt.Sprintf("%.1f", plain.passed.mean()))
			if worst := max(plain.reverted, warm.reverted); worst > 0.01 {
				t.Errorf("missed: at %+v, %s of healthy releases are reverted", l, percent(worst))
			}
			roughReverted.add(100 * rough.reverted)
			passed.add(plain.passed.mean())

			fail, hang, slow := l.play(steadily(0.05, 0, 0)), l.play(steadily(0, 0.05, 0)), l.play(steadily(0, 0, 2))
			halfFail, halfHang := l.play(steadily(0.5, 0, 0)), l.play(steadily(0, 0.5, 0))
			bad.row(fmt.Sprint(perSecond), kind, percent(fail.reverted), percent(hang.reverted), percent(slow.reverted),
				fmt.Sprintf("%.0f", halfFail.lag.mean()), fmt.Sprintf("%.0f", halfHang.lag.mean()))
			if worst := min(fail.reverted, hang.reverted, slow.reverted, halfFail.reverted, halfHang.reverted); worst < 0.95 {
				t.Errorf("missed: at %+v, only %s of bad releases are reverted", l, percent(worst))
			}
			halfFail.lag.meanAtMost(t, fmt.Sprintf("at %+v, the lag when half fail", l), batchInterval.Seconds())
			hangLag := batchInterval
			if canary {
				hangLag = canaryHangLag
			}
			halfHang.lag.meanAtMost(t, fmt.Sprintf("at %+v, the lag when half hang", l), hangLag.Seconds())
		}
	}
	roughReverted.meanAtMost(t, "the percentage of rough starts that are reverted", 1)
	passed.meanAtMost(t, "the number of minutes to a pass", 6)
}

// load is a service's traffic. A canary has a tenth of it for five minutes, and a rolling release half for one.
type load struct {
	perSecond float64
	canary    bool
}

type outcomes struct {
	reverted float64
	// passed has the minutes from full traffic, and lag the seconds from two gross minutes showing to the revert.
	passed, lag sample
}

func (l load) play(f flaw) (o outcomes) {
	random := rand.New(rand.NewPCG(*firstSeed, uint64(l.perSecond)))
	for range releasesPerCell {
		d := l.draw(random, f)
		for now := d.Began.Add(2*time.Minute + time.Duration(random.Int64N(int64(batchInterval)))); ; now = now.Add(batchInterval) {
			seen := d.seenAt(now)
			result := errorrate.Judge(seen, false)
			errors, times := result.Outcome, slowness.Judge(seen).Outcome
			if failed := errors == traffic.Failed || times == traffic.Failed; failed && result.OldFailing {
				break // the check only warns
			} else if failed {
				o.reverted += 1.0 / releasesPerCell
				o.lag.add(max(0, now.Sub(d.grossShows(now)).Seconds()))
				break
			}
			if !now.Before(d.Full) && errors != traffic.Undecided && times != traffic.Undecided {
				o.passed.add(now.Sub(d.Full).Minutes())
				break
			}
		}
	}
	return o
}

// drawn is a release's true counts. Each metric of a minute begins to show up to a minute after its end, and grows
// for another.
type drawn struct {
	traffic.Timeline
	delays [minutesDrawn][4]float64
	seen   []traffic.Minute
}

const (
	ofRequests = iota
	ofSuccesses
	ofErrors
	ofBalancer
)

func (d *drawn) published(minute, metric, count int, now time.Time) int {
	return int(float64(count) * min(max(now.Sub(d.Minutes[minute].End()).Minutes()-d.delays[minute][metric], 0), 1))
}

func (d *drawn) seenAt(now time.Time) traffic.Timeline {
	seen := d.Timeline
	if d.seen, seen.Now = append(d.seen[:0], d.Minutes...), now; now.Before(d.Full) {
		seen.Full = time.Time{}
	}
	for n := minutesBefore; n < minutesDrawn; n++ {
		m := &d.seen[n]
		for _, side := range []*traffic.Load{&m.New, &m.Old} {
			errors := d.published(n, ofErrors, side.Errors, now)
			side.Requests, side.Answers = d.published(n, ofRequests, side.Requests, now), errors+d.published(n, ofSuccesses, side.Answers-side.Errors, now)
			if side.Errors = errors; side.Answers == 0 {
				side.Latency = 0
			}
		}
		m.BalancerErrors = d.published(n, ofBalancer, m.BalancerErrors, now)
		m.Timeouts = m.BalancerErrors
	}
	seen.Minutes = d.seen
	return seen
}

// grossShows is when two whole minutes running first showed failures of a third of their true requests.
func (d *drawn) grossShows(latest time.Time) time.Time {
	for now := d.Began; now.Before(latest); now = now.Add(time.Second) {
		gross := func(n int) bool {
			m := d.Minutes[n]
			return m.New.Requests > 0 && 3*(d.published(n, ofErrors, m.New.Errors, now)+d.published(n, ofBalancer, m.BalancerErrors, now)) >= m.New.Requests
		}
		for n := minutesBefore + 2; n < minutesDrawn && d.Minutes[n].End().Before(now); n++ {
			if gross(n-1) && gross(n) {
				return now
			}
		}
	}
	return latest
}

func (l load) draw(random *rand.Rand, f flaw) *drawn {
	at := func(minutes float64) time.Time { return time.Unix(int64(60*minutes), 0) }
	began, share, mixed := float64(minutesBefore)+0.01+0.98*random.Float64(), 0.5, 1.0
	if l.canary {
		share, mixed = 0.1, 5
	}
	d := &drawn{Timeline: traffic.Timeline{Began: at(began), Full: at(began + mixed), Share: share, Rolling: !l.canary}}
	both, oldAlone, newAlone := bursts(random, 60), bursts(random, 120), bursts(random, 120)
	noise := func(sigma float64) float64 { return math.Exp(sigma*random.NormFloat64() - sigma*sigma/2) }
	hung := 0
	for n := range minutesDrawn {
		count := func(share, errors, hangs, slower float64) traffic.Load {
			requests, rate := 60*l.perSecond*share, min(usualErrors*noise(0.5)+both[n]+errors, 1)
			load := traffic.Load{Errors: poisson(random, requests*(1-hangs)*rate)}
			if load.Answers = load.Errors + poisson(random, requests*(1-hangs)*(1-rate)); load.Answers > 0 {
				load.Latency = time.Duration(float64(usualLatency) * (1 + slower) * noise(0.1))
			}
			load.Requests = load.Answers + poisson(random, requests*hangs)
			return load
		}
		after := func(moment float64) float64 { return min(max(float64(n+1)-moment, 0), 1) }
		newShare := share*after(began) + (1-share)*after(began+mixed)
		errors, hangs, slower := f(max(0, float64(n)+0.5-began))
		m := traffic.Minute{
			Start: at(float64(n)), New: count(newShare, errors+newAlone[n], hangs, slower), Old: count(1-newShare, oldAlone[n], 0, 0),
			BalancerErrors: hung, // after the idle timeout
		}
		if hung = m.New.Requests - m.New.Answers; !l.canary && float64(n) >= began {
			m.New, m.Old = m.New.Add(m.Old), traffic.Load{}
		}
		d.Minutes = append(d.Minutes, m)
		for metric := range d.delays[n] {
			d.delays[n][metric] = random.Float64()
		}
	}
	return d
}

// bursts gives what bursts add to each minute's error rate. Each adds 2% to 50%, for 30 s on average.
func bursts(random *rand.Rand, minutesApart float64) (added [minutesDrawn]float64) {
	for from := random.ExpFloat64() * minutesApart; from < float64(minutesDrawn); from += random.ExpFloat64() * minutesApart {
		to, rate := from+random.ExpFloat64()/2, 0.02+0.48*random.Float64()
		for n := int(from); n < minutesDrawn && float64(n) < to; n++ {
			added[n] += rate * (min(to, float64(n+1)) - max(from, float64(n)))
		}
	}
	return added
}

func poisson(random *rand.Rand, mean float64) (n int) {
	if mean > 30 {
		return max(int(math.Round(mean+math.Sqrt(mean)*random.NormFloat64())), 0)
	}
	for arrival := random.ExpFloat64(); arrival < mean; arrival += random.ExpFloat64() {
		n++
	}
	return n
}
