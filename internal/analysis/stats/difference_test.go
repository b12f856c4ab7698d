package stats

import (
	"math"
	"testing"
)

// The figures are from the beta quantiles of SciPy.
func TestSubtract(t *testing.T) {
	d := Subtract(Rate{K: 56, N: 70}, Rate{K: 48, N: 80}, 1)
	if math.Abs(d.Value-0.2) > 1e-12 || math.Abs(d.Low-0.043886878) > 1e-8 || math.Abs(d.High-0.344171023) > 1e-8 || !d.Shown() {
		t.Errorf("got %+v", d)
	}
	if d := Subtract(Rate{K: 56, N: 70}, Rate{K: 48, N: 80}, 25); d.Shown() {
		t.Errorf("got %+v among 25 comparisons, want no evidence", d)
	}
	if got := lowerBound(5000, 100000, 0.025); math.Abs(got-0.048657255) > 1e-8 {
		t.Errorf("the bound of 5,000 in 100,000 is %v", got)
	}
}

func binomial(n int, p float64) []float64 {
	chances := []float64{math.Pow(1-p, float64(n))}
	for k := range n {
		chances = append(chances, chances[k]*float64(n-k)/float64(k+1)*p/(1-p))
	}
	return chances
}

// falseChange returns the exact chance, at the worst of some rates that both
// sides share, that any of the comparisons is taken for a change.
func falseChange(na, nb, comparisons int) float64 {
	var shown [][2]int
	for ka := range na + 1 {
		for kb := range nb + 1 {
			if Subtract(Rate{K: kb, N: nb}, Rate{K: ka, N: na}, comparisons).Shown() {
				shown = append(shown, [2]int{ka, kb})
			}
		}
	}
	worst := 0.0
	for p := 0.005; p <= 0.5; p += 0.005 {
		chance, as, bs := 0.0, binomial(na, p), binomial(nb, p)
		for _, k := range shown {
			chance += as[k[0]] * bs[k[1]]
		}
		worst = max(worst, 1-math.Pow(1-chance, float64(comparisons)))
	}
	return worst
}

func TestSubtractSeldomSeesAChangeWhereThereIsNone(t *testing.T) {
	worst, sizes := 0.0, []int{1, 2, 3, 5, 10, 20, 80}
	for _, comparisons := range []int{1, 4, 100} {
		for i, na := range sizes {
			for _, nb := range sizes[i:] {
				chance := falseChange(na, nb, comparisons)
				if worst = max(worst, chance); chance > Alpha {
					t.Errorf("%d comparisons of %d cases against %d: %.4f", comparisons, na, nb, chance)
				}
			}
		}
	}
	t.Logf("at worst %.2f%%", 100*worst)
}
