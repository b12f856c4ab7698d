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
// Each joins the two rates' own bounds, as Newcombe (1998) does. They are exact
// bounds, because Wilson's are far too bold in the tails that the correction
// reaches: among 100 comparisons they can see a change a third of the time
// where there is none.
func Subtract(b, a Rate, comparisons int) Difference {
	tail := Alpha / 2 / float64(max(comparisons, 1))
	down := func(r Rate) float64 { return r.Value() - lowerBound(r.K, r.N, tail) }
	up := func(r Rate) float64 { return down(Rate{K: r.N - r.K, N: r.N}) }
	d := b.Value() - a.Value()
	return Difference{d, d - math.Hypot(down(b), up(a)), d + math.Hypot(up(b), down(a))}
}

// Shown reports whether the interval leaves out 0.
func (d Difference) Shown() bool { return d.Low > 0 || d.High < 0 }

// lowerBound returns the rate at which k or more hits in n have the given
// chance (Clopper and Pearson, 1934).
func lowerBound(k, n int, chance float64) float64 {
	logFactorial := func(x int) float64 {
		v, _ := math.Lgamma(float64(x + 1))
		return v
	}
	logChoose := logFactorial(n) - logFactorial(k) - logFactorial(n-k)
	low, high := 0.0, float64(k)/float64(n)
	for high-low > 1e-10 {
		p := (low + high) / 2
		// With p under k/n the terms only shrink, so the sum can end early.
		sum, term := 0.0, math.Exp(logChoose+float64(k)*math.Log(p)+float64(n-k)*math.Log1p(-p))
		for i := k; term > sum*1e-12; i++ {
			sum += term
			term *= float64(n-i) / float64(i+1) * p / (1 - p)
		}
		if sum < chance {
			low = p
		} else {
			high = p
		}
	}
	return low
}
