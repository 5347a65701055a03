package errorrate

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Count is a number of requests, and how many of them failed.
type Count struct{ Requests, Errors int }

func (c Count) Add(other Count) Count {
	return Count{c.Requests + other.Requests, c.Errors + other.Errors}
}

// Rate is from 0 to 1. Errors may be published ahead of their requests.
func (c Count) Rate() float64 {
	if c.Requests == 0 {
		return 0
	}
	return min(float64(c.Errors)/float64(c.Requests), 1)
}

// String is as in "0.2% of 10,880".
func (c Count) String() string {
	if c.Requests == 0 {
		return "no requests"
	}
	return c.percent() + " of " + thousands(c.Requests)
}

func (c Count) percent() string {
	switch rate := c.Rate(); {
	case rate > 0 && rate < 0.0005:
		return "under 0.1%"
	case rate < 0.1:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*rate), ".0") + "%"
	}
	return fmt.Sprintf("%.0f%%", 100*c.Rate())
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func sum(counts []Count) (total Count) {
	for _, c := range counts {
		total = total.Add(c)
	}
	return total
}

func byRate(a, b Count) int { return cmp.Compare(a.Rate(), b.Rate()) }

// Comparison sets the new release beside the old one.
type Comparison struct {
	New, Old Count
	// Earlier means that Old is from the hour before the release.
	Earlier bool
}

func (c Comparison) String() string {
	text := fmt.Sprintf("new %s, old %s", c.New, c.Old)
	if c.Earlier {
		text += " in the hour before"
	}
	return text
}

// brief is as in "0.2% (was 0.1%)".
func (c Comparison) brief() string {
	return fmt.Sprintf("%s (was %s)", c.New.percent(), c.Old.percent())
}
