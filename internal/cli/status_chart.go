package cli

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/errorrate"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
)

const (
	// minutesPerBar makes an hour fit 80 columns, with its label and figures.
	minutesPerBar = 2
	// leastErrorScale keeps the usual few errors from filling a chart.
	leastErrorScale = 5
)

// addCharts draws the last hour's errors and latency, over a line that marks its deployments.
func addCharts(lines *table, hour *inspect.Traffic) {
	if hour == nil {
		return
	}
	var errors, latencies []float64
	for minutes := range slices.Chunk(hour.Minutes, minutesPerBar) {
		var load traffic.Load
		for _, m := range minutes {
			load = load.Add(traffic.Load{Requests: m.Requests, Answers: m.Requests, Errors: m.Errors, Latency: time.Duration(m.LatencyMs * float64(time.Millisecond))})
		}
		rate, latency := math.NaN(), math.NaN()
		if load.Requests > 0 {
			rate = 100 * errorrate.Count{Requests: load.Requests, Errors: load.Errors}.Rate()
		}
		if load.Latency > 0 {
			latency = 1000 * load.Latency.Seconds()
		}
		errors, latencies = append(errors, rate), append(latencies, latency)
	}
	lines.row("", "errors", chart(errors, leastErrorScale, "%"))
	lines.row("", "latency", chart(latencies, 2*traffic.Median(known(latencies), func(ms float64) float64 { return ms }), " ms"))

	axis, legend := []rune(strings.Repeat("─", len(errors))), ""
	for _, mark := range hour.Deployments {
		axis[min(len(axis)-1, int(mark.Time.Sub(hour.Minutes[0].Start).Minutes())/minutesPerBar)] = '▲'
		legend = taskdef.Name(mark.Revision) + " at " + mark.Time.UTC().Format("15:04Z")
	}
	lines.row("", "last hour", string(axis)+"  "+legend)
}

// chart draws a bar for each value, and a dot for each NaN. A full bar is the greatest value, or leastScale.
func chart(values []float64, leastScale float64, unit string) string {
	figures := known(values)
	if len(figures) == 0 {
		return strings.Repeat("·", len(values))
	}
	bars, peak := []rune("▁▂▃▄▅▆▇█"), slices.Max(figures)
	var drawn []rune
	for _, value := range values {
		if math.IsNaN(value) {
			drawn = append(drawn, '·')
		} else {
			drawn = append(drawn, bars[int(math.Round(value/max(peak, leastScale)*float64(len(bars)-1)))])
		}
	}
	return fmt.Sprintf("%s  last %s%s, peak %s%[3]s", string(drawn), figure(figures[len(figures)-1]), unit, figure(peak))
}

func known(values []float64) []float64 { return slices.DeleteFunc(slices.Clone(values), math.IsNaN) }

func figure(value float64) string {
	if value < 10 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0")
	}
	return fmt.Sprintf("%.0f", value)
}
