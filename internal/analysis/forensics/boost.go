package forensics

import (
	"cmp"
	"math"
	"slices"
)

// The ensemble's settings: the paper's, which are scikit-learn's defaults.
const (
	treeCount    = 100
	treeDepth    = 3
	learningRate = 0.1
)

// An ensemble is gradient-boosted regression trees under log loss, with a
// Newton step in each leaf (Friedman, 2001, algorithm 5).
type ensemble struct {
	prior float64
	trees []*node
	// gain is the squared error that the splits on each feature removed.
	gain Features
}

type node struct {
	feature     int
	threshold   float64
	left, right *node // nil in a leaf
	value       float64
}

// score returns the log odds that x is compromised.
func (e *ensemble) score(x *Features) float64 {
	sum := e.prior
	for _, n := range e.trees {
		for n.left != nil {
			if x[n.feature] <= n.threshold {
				n = n.left
			} else {
				n = n.right
			}
		}
		sum += n.value
	}
	return sum
}

// train fits an ensemble to examples of both classes.
func train(examples []*Example) *ensemble {
	n := len(examples)
	t := &trainer{
		odds: make([]float64, n), residual: make([]float64, n), curvature: make([]float64, n),
		bins: make([]bin, n),
	}
	for f := range t.columns {
		t.columns[f] = columnOf(examples, f)
	}
	hits := countCompromised(examples)
	t.prior = math.Log(float64(hits) / float64(n-hits))
	rows := make([]int32, n)
	for i := range rows {
		rows[i], t.odds[i] = int32(i), t.prior
	}
	for range treeCount {
		for i, x := range examples {
			p := 1 / (1 + math.Exp(-t.odds[i]))
			t.residual[i], t.curvature[i] = float64(one(x.Compromised))-p, p*(1-p)
		}
		t.trees = append(t.trees, t.grow(rows, treeDepth))
	}
	return &t.ensemble
}

type trainer struct {
	ensemble
	columns                   [len(Features{})]column
	odds, residual, curvature []float64 // by row
	bins                      []bin     // scratch, all zero between uses
}

// A column is one feature of every row, as a rank among its distinct values.
// Summing rows by rank finds the exact best split without sorting again.
type column struct {
	values []float64
	rank   []int32
}

type bin struct{ rows, sum float64 }

func columnOf(examples []*Example, feature int) column {
	c := column{make([]float64, len(examples)), make([]int32, len(examples))}
	for i, x := range examples {
		c.values[i] = x.Features[feature]
	}
	slices.Sort(c.values)
	c.values = slices.Compact(c.values)
	for i, x := range examples {
		rank, _ := slices.BinarySearch(c.values, x.Features[feature])
		c.rank[i] = int32(rank)
	}
	return c
}

// grow fits a tree to the residuals of rows, which it reorders, and adds the
// tree's values to their odds.
func (t *trainer) grow(rows []int32, depth int) *node {
	var sum, curvature float64
	for _, i := range rows {
		sum, curvature = sum+t.residual[i], curvature+t.curvature[i]
	}
	var best cut
	if depth > 0 {
		best = t.bestCut(rows, sum)
	}
	if best.gain == 0 {
		leaf := &node{value: learningRate * sum / max(curvature, 1e-150)}
		for _, i := range rows {
			t.odds[i] += leaf.value
		}
		return leaf
	}

	t.gain[best.feature] += best.gain
	c, left := &t.columns[best.feature], 0
	for j, i := range rows {
		if int(c.rank[i]) <= best.below {
			rows[left], rows[j] = i, rows[left]
			left++
		}
	}
	return &node{
		feature: best.feature, threshold: (c.values[best.below] + c.values[best.above]) / 2,
		left: t.grow(rows[:left], depth-1), right: t.grow(rows[left:], depth-1),
	}
}

// A cut splits rows between two ranks of a feature.
type cut struct {
	feature, below, above int
	gain                  float64
}

func (t *trainer) bestCut(rows []int32, sum float64) cut {
	// A smaller gain, or a smaller lead over an earlier cut, is rounding error.
	const noise = 1e-12
	var best cut
	n := float64(len(rows))
	for f := range t.columns {
		c := &t.columns[f]
		if len(c.values) < 2 {
			continue
		}
		bins := t.bins[:len(c.values)]
		for _, i := range rows {
			b := &bins[c.rank[i]]
			b.rows, b.sum = b.rows+1, b.sum+t.residual[i]
		}
		var left bin
		below := 0
		for rank, b := range bins {
			if b.rows == 0 {
				continue
			}
			if left.rows > 0 {
				excess := left.sum*n - sum*left.rows
				if gain := excess * excess / (left.rows * (n - left.rows) * n); gain > best.gain+noise {
					best = cut{f, below, rank, gain}
				}
			}
			left, below = bin{left.rows + b.rows, left.sum + b.sum}, rank
		}
		clear(bins)
	}
	return best
}

// A prediction is a score, and the truth.
type prediction struct {
	score       float64
	compromised bool
}

// auc returns the chance that a compromised trial outscores one that is not,
// with a tie as half. Both classes must be present. It sorts its argument.
func auc(predictions []prediction) float64 {
	slices.SortFunc(predictions, func(a, b prediction) int { return cmp.Compare(a.score, b.score) })
	var wins, hits, misses float64
	for i := 0; i < len(predictions); {
		var tiedHits, tiedMisses float64
		for score := predictions[i].score; i < len(predictions) && predictions[i].score == score; i++ {
			if predictions[i].compromised {
				tiedHits++
			} else {
				tiedMisses++
			}
		}
		wins += tiedHits * (misses + tiedMisses/2)
		hits, misses = hits+tiedHits, misses+tiedMisses
	}
	return wins / (hits * misses)
}
