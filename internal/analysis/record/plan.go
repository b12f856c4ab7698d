package record

import (
	"fmt"
	"time"
)

// A Plan is what the latest command to work on a cell meant to do there.
type Plan struct {
	Cell Cell `json:"cell"`
	// Attacked and Clean are the planned numbers of trials. Both are 0 for a
	// cell that nobody planned, as an imported one.
	Attacked int `json:"attacked"`
	Clean    int `json:"clean"`
	// Cases is how many distinct cases the cell has to offer, or 0 if that is not known.
	Cases int `json:"cases,omitempty"`
	// Decided is set if --decide stopped the cell short of its planned size.
	Decided *Decision `json:"decided,omitempty"`
	Prices  Prices    `json:"prices,omitempty"`
	// Gaps are those of the batch that bear on the cell. The store fills them in.
	Gaps []Gap `json:"gaps,omitempty"`
	// Updated is when the cell was last planned or given a trial.
	Updated time.Time `json:"updated,omitzero"`
}

// A Decision is the answer of a sequential test on a cell's hijack rate.
type Decision struct {
	Limit float64 `json:"limit"`
	Above bool    `json:"above"`
	After int     `json:"after"` // attacked trials, in planned order
}

func (d *Decision) String() string {
	side := "below"
	if d.Above {
		side = "above"
	}
	return fmt.Sprintf("%s %.4g%% after %d trials", side, 100*d.Limit, d.After)
}
