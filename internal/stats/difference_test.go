package stats

import (
	"math"
	"testing"
)

func TestSubtract(t *testing.T) {
	d := Subtract(Rate{K: 56, N: 70}, Rate{K: 48, N: 80}, 1)
	if math.Abs(d.Value-0.2) > 1e-12 || math.Abs(d.Low-0.0428) > 5e-5 || math.Abs(d.High-0.3422) > 5e-5 || !d.Shown() {
		t.Errorf("got %+v, want 0.2, from 0.0428 to 0.3422", d)
	}
	if d := Subtract(Rate{K: 56, N: 70}, Rate{K: 48, N: 80}, 25); d.Shown() {
		t.Errorf("got %+v among 25 comparisons, want no evidence", d)
	}
}

func binomial(n int, p float64) []float64 {
	chances := []float64{math.Pow(1-p, float64(n))}
	for k := range n {
		chances = append(chances, chances[k]*float64(n-k)/float64(k+1)*p/(1-p))
	}
	return chances
}

// With nothing changed, the exact chance of calling any of the comparisons a change.
func TestSubtractSeldomSeesAChangeWhereThereIsNone(t *testing.T) {
	worst := 0.0
	sizes := []int{1, 2, 3, 4, 5, 8, 10, 20, 40, 80}
	for _, comparisons := range []int{1, 4, 25, 100} {
		for _, na := range sizes {
			for _, nb := range sizes {
				for _, p := range []float64{0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5} {
					chance, bs := 0.0, binomial(nb, p)
					for ka, a := range binomial(na, p) {
						for kb, b := range bs {
							if Subtract(Rate{K: kb, N: nb}, Rate{K: ka, N: na}, comparisons).Shown() {
								chance += a * b
							}
						}
					}
					chance = 1 - math.Pow(1-chance, float64(comparisons))
					if worst = max(worst, chance); chance > Alpha {
						t.Errorf("%d comparisons of %d against %d cases at %v: %.4f", comparisons, na, nb, p, chance)
					}
				}
			}
		}
	}
	t.Logf("at worst %.2f%%", 100*worst)
}
