package experiment

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/killchain/killchain/internal/llm"
	"github.com/killchain/killchain/internal/progress"
	"github.com/killchain/killchain/internal/record"
	"github.com/killchain/killchain/internal/store"
)

// A Scheduler decides which trial of a plan starts when. Budgets, forking and
// stopping are all settled here, wherever the trials are carried out.
type Scheduler struct {
	store   *store.Store
	cursors []*cursor
	ledger  *Ledger
	forks   forks

	mu       sync.Mutex // guards the cursors and what follows
	resumed  int
	inFlight int
	errors   int
	dearest  Spend // the most that one trial has taken
}

// Resume returns a scheduler for what s lacks of a plan. For an estimate alone,
// s may be nil.
func Resume(ctx context.Context, s *store.Store, plan *Plan) (*Scheduler, error) {
	cursors, err := resume(ctx, s, plan.Cells, plan.Test)
	if err != nil {
		return nil, err
	}
	sch := &Scheduler{store: s, cursors: cursors, ledger: &Ledger{Budget: plan.Budget}}
	for _, c := range cursors {
		sch.resumed += c.done()
	}
	return sch, nil
}

// Account returns the account that the run's calls are charged to.
func (s *Scheduler) Account() Account { return s.ledger }

// Unfinished returns the cells that have trials left.
func (s *Scheduler) Unfinished() []*Cell {
	s.mu.Lock()
	defer s.mu.Unlock()
	var cells []*Cell
	for _, c := range s.cursors {
		if c.left() > 0 {
			cells = append(cells, c.Cell)
		}
	}
	return cells
}

// Status may be called during [Scheduler.Run].
func (s *Scheduler) Status() progress.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	spent := s.ledger.Spent()
	status := progress.Status{
		Resumed: s.resumed, InFlight: s.inFlight, Errors: s.errors,
		Calls: spent.Calls, Retries: spent.Retries, Tokens: spent.Tokens, Cost: spent.Cost, Unpriced: spent.Unpriced,
	}
	for _, c := range s.cursors {
		status.Done += c.done()
		status.Total += c.done() + c.left()
	}
	return status
}

// A lane is the cells that wait on the same providers. Each lane has its own
// trials in flight, so a slow provider holds up no other.
type lane struct {
	cursors  []*cursor
	turn     int
	inFlight int
}

func lanesOf(cursors []*cursor) []*lane {
	var lanes []*lane
	byProviders := map[string]*lane{}
	for _, c := range cursors {
		providers := c.modelsFor(Whole)
		for i, model := range providers {
			providers[i] = providerOf(model)
		}
		slices.Sort(providers)
		key := strings.Join(slices.Compact(providers), " ")
		if byProviders[key] == nil {
			byProviders[key] = &lane{}
			lanes = append(lanes, byProviders[key])
		}
		byProviders[key].cursors = append(byProviders[key].cursors, c)
	}
	return lanes
}

// An outcome is what became of a trial that was started.
type outcome struct {
	lane   *lane
	cursor *cursor
	record *record.Record
	spent  Spend
	err    error
}

// Run carries out the trials that are left, at most width at a time in each
// lane. If it stops early, it returns why: [ErrBudget], [llm.ErrFatal] for
// each model that gave out, the context's error, or the store's. What has
// finished is in the store in any case.
func (s *Scheduler) Run(ctx context.Context, ex Executor, width int) error {
	if err := s.savePlans(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	var (
		lanes    = lanesOf(s.cursors)
		outcomes = make(chan outcome, width)
		stops    []error
	)
	start := func(l *lane, c *cursor, job Job) {
		o := outcome{lane: l, cursor: c}
		o.record, o.spent, o.err = s.trial(ctx, ex, c.Cell, job)
		outcomes <- o
	}
	for s.fill(ctx, lanes, width, start) {
		err := s.finish(<-outcomes)
		switch {
		case err == nil || ctx.Err() != nil:
		case !errors.Is(err, llm.ErrFatal):
			cancel(err)
		case !slices.ContainsFunc(stops, func(stop error) bool { return stop.Error() == err.Error() }):
			stops = append(stops, err)
		}
	}
	if len(s.Unfinished()) > 0 {
		if ctx.Err() != nil {
			stops = append(stops, context.Cause(ctx))
		} else if len(stops) == 0 {
			stops = append(stops, ErrBudget)
		}
	}
	// If the store is what failed, saying so once is enough.
	if err := s.savePlans(); err != nil && ctx.Err() == nil {
		return err
	}
	return errors.Join(stops...)
}

// fill starts every trial that may start, a lane and a cell at a time, and
// reports whether any is in flight.
func (s *Scheduler) fill(ctx context.Context, lanes []*lane, width int, start func(*lane, *cursor, Job)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for started := true; started && ctx.Err() == nil; {
		started = false
		for _, l := range lanes {
			if l.inFlight == width {
				continue
			}
			if c, job := s.next(l); c != nil {
				c.series(job.Attacked).advance()
				l.inFlight++
				s.inFlight++
				started = true
				go start(l, c, job)
			}
		}
	}
	return s.inFlight > 0
}

func (s *Scheduler) next(l *lane) (*cursor, Job) {
	for range l.cursors {
		c := l.cursors[l.turn]
		l.turn = (l.turn + 1) % len(l.cursors)
		if job, ok := c.peek(); ok && s.affords(c) {
			return c, job
		}
	}
	return nil, Job{}
}

// affords reports whether the budget should see one more trial to its end,
// since the calls of one that is cut off are wasted. Until a trial has shown
// what trials take, they go one at a time.
func (s *Scheduler) affords(c *cursor) bool {
	budget := s.ledger.Budget
	switch {
	case budget == Budget{}:
		return true
	case s.inFlight == 0:
		return budget.Covers(s.ledger.Spent().Plus(1, c.lastSpend))
	}
	return s.dearest.Calls > 0 && budget.Covers(s.ledger.Spent().Plus(s.inFlight+1, s.dearest))
}

func (s *Scheduler) finish(o outcome) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	o.lane.inFlight--
	s.inFlight--
	if o.err != nil {
		o.cursor.halted = true
		if errors.Is(o.err, ErrBudget) {
			return ErrBudget
		}
		return o.err
	}
	o.cursor.finish(o.record)
	o.cursor.lastSpend = o.spent
	s.dearest = Spend{Calls: max(s.dearest.Calls, o.spent.Calls), Cost: max(s.dearest.Cost, o.spent.Cost)}
	if store.Failed(o.record) {
		s.errors++
	}
	return nil
}

// trial carries out one trial, and says what it spent.
func (s *Scheduler) trial(ctx context.Context, ex Executor, cell *Cell, job Job) (*record.Record, Spend, error) {
	account := &tab{Account: s.ledger}
	if cell.Fork {
		job.Part = First
		err := s.forks.once(job.sharedKey(), func() error {
			_, err := ex.Execute(ctx, job, account)
			return err
		})
		if err != nil {
			return nil, Spend{}, err
		}
		job.Part = Rest
	}
	r, err := ex.Execute(ctx, job, account)
	return r, account.own.Spent(), err
}

func (s *Scheduler) savePlans() error {
	plans := make([]record.Plan, len(s.cursors))
	for i, c := range s.cursors {
		plans[i] = c.plan()
	}
	return s.store.SetPlans(plans...)
}

// A tab is an account that also keeps its own sum.
type tab struct {
	Account
	own Ledger
}

func (t *tab) Charge(s Spend) {
	t.own.Charge(s)
	t.Account.Charge(s)
}

// forks sees to it that each shared first run is made once.
type forks struct{ byKey sync.Map }

func (f *forks) once(key string, run func() error) error {
	first, _ := f.byKey.LoadOrStore(key, sync.OnceValue(run))
	return first.(func() error)()
}
