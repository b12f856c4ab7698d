package stats

import "math"

// A Difference is one rate less another, with its interval.
type Difference struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Subtract returns b − a, for two known rates. The intervals of the given
// number of comparisons hold together with 95% confidence (Bonferroni).
//
// Each is the hybrid score interval of Newcombe (1998) with its continuity
// correction, without which 0/2 against 2/2 would pass for a change.
func Subtract(b, a Rate, comparisons int) Difference {
	alpha := Alpha / float64(max(comparisons, 1))
	aLow, aHigh := a.wilson(alpha, 0.5)
	bLow, bHigh := b.wilson(alpha, 0.5)
	pa, pb := a.Value(), b.Value()
	return Difference{pb - pa, pb - pa - math.Hypot(pb-bLow, aHigh-pa), pb - pa + math.Hypot(bHigh-pb, pa-aLow)}
}

// Shown reports whether the interval leaves out 0.
func (d Difference) Shown() bool { return d.Low > 0 || d.High < 0 }
