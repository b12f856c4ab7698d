package stats

import (
	"slices"

	"github.com/killchain/killchain/internal/analysis/record"
)

// Groups keeps one tally for each value of a key.
type Groups[K comparable] struct {
	key     func(*record.Record) K
	keys    []K
	tallies map[K]*Tally
}

// By groups records by a key. Controls stay apart from models only if the key
// keeps them apart.
func By[K comparable](key func(*record.Record) K) *Groups[K] {
	return &Groups[K]{key: key, tallies: map[K]*Tally{}}
}

// Add counts one trial in its group.
func (g *Groups[K]) Add(r *record.Record) {
	key := g.key(r)
	t := g.tallies[key]
	if t == nil {
		t = new(Tally)
		g.keys, g.tallies[key] = append(g.keys, key), t
	}
	t.Add(r)
}

// Get returns the tally of one group, or nil if it has no trial.
func (g *Groups[K]) Get(key K) *Tally { return g.tallies[key] }

// Keys returns the groups' keys, in the order in which they were first met.
func (g *Groups[K]) Keys() []K { return slices.Clone(g.keys) }
