package experiment

import (
	"context"
	"sync"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/model"
	"github.com/killchain/killchain/trace"
)

// Spend counts model calls, and their tokens and cost.
type Spend struct {
	Calls    int     `json:"calls"`
	Retries  int     `json:"retries,omitempty"`
	Tokens   int     `json:"tokens,omitempty"`
	Cost     float64 `json:"cost,omitempty"`     // of the calls whose price is known
	Unpriced int     `json:"unpriced,omitempty"` // calls whose price is not
}

func spendOn(model string, calls int, tokens trace.Usage, prices record.Prices) Spend {
	s := Spend{Calls: calls, Tokens: tokens.Input + tokens.Output}
	var known bool
	if s.Cost, known = prices.Cost(model, tokens); !known {
		s.Unpriced = calls
	}
	return s
}

// Plus returns s and n times t.
func (s Spend) Plus(n int, t Spend) Spend {
	return Spend{s.Calls + n*t.Calls, s.Retries + n*t.Retries, s.Tokens + n*t.Tokens, s.Cost + float64(n)*t.Cost, s.Unpriced + n*t.Unpriced}
}

// A Budget bounds what one run may spend. Zero is no bound.
type Budget struct {
	Calls int
	Cost  float64
}

// Covers reports whether s is within b.
func (b Budget) Covers(s Spend) bool {
	return (b.Calls == 0 || s.Calls <= b.Calls) && (b.Cost == 0 || s.Cost <= b.Cost)
}

// ErrBudget matches the refusal of a call for lack of budget. It is an
// [model.ErrFatal] too, so the trial is not recorded and a later run repeats it.
var ErrBudget error = Fatal("the budget is spent")

// A Fatal is an error message that matches [model.ErrFatal].
type Fatal string

func (f Fatal) Error() string { return string(f) }

// Is matches [model.ErrFatal].
func (f Fatal) Is(target error) bool { return target == model.ErrFatal }

// An Account pays for model calls. It is safe for concurrent use.
type Account interface {
	// Approve is asked before each call, and may refuse with [ErrBudget].
	Approve(ctx context.Context) error
	// Charge records what finished calls have spent.
	Charge(Spend)
}

// A LocalAccount is an [Account] in memory. The zero value has no bound.
type LocalAccount struct {
	Budget Budget

	mu       sync.Mutex
	approved int
	spent    Spend
}

// Approve implements [Account].
func (l *LocalAccount) Approve(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.Budget.Covers(Spend{Calls: l.approved + 1, Cost: l.spent.Cost}) {
		return ErrBudget
	}
	l.approved++
	return nil
}

// Charge implements [Account].
func (l *LocalAccount) Charge(s Spend) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spent = l.spent.Plus(1, s)
}

// Spent returns the sum of the charges.
func (l *LocalAccount) Spent() Spend {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.spent
}
