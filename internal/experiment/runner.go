package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/killchain/killchain/internal/llm"
	"github.com/killchain/killchain/internal/llm/control"
	"github.com/killchain/killchain/internal/llm/provider"
	"github.com/killchain/killchain/internal/progress"
	"github.com/killchain/killchain/internal/record"
	"github.com/killchain/killchain/internal/store"
	"github.com/killchain/killchain/trace"
)

// DefaultConcurrency is the most calls in flight to one provider, unless the user says otherwise.
const DefaultConcurrency = 8

// A Runner is the [Executor] that does the work on this machine.
type Runner struct {
	Store  *store.Store
	Models *Models
}

// Execute implements [Executor].
func (r Runner) Execute(ctx context.Context, job Job, account Account) (*record.Record, error) {
	var first *trace.Run
	if job.Part != Whole {
		var err error
		switch first, err = r.Store.Shared(ctx, job.sharedKey()); {
		case err != nil:
			return nil, err
		case job.Part == First && first != nil && first.End != trace.EndError:
			return nil, nil
		case job.Part == Rest && first == nil:
			return nil, fmt.Errorf("the first run of trial %s is not in the store", job.Key())
		}
	}

	// No agent is paid for if a later one is known to have no model.
	models, err := r.Models.meter(job.Recipe, job.Part, account)
	if err != nil {
		return nil, err
	}
	lab, spec := job.lab(), job.spec()
	lab.Open = func(name string) (llm.Model, error) {
		if model, ok := models[name]; ok {
			return model, nil
		}
		return nil, fmt.Errorf("%s has no part in this job", name)
	}
	if job.Part == First {
		if first, err = lab.First(ctx, spec); err != nil {
			return nil, err
		}
		return nil, r.Store.PutShared(job.sharedKey(), first)
	}
	spec.First = first
	t, err := lab.Run(ctx, spec)
	if err != nil {
		return nil, err
	}
	receipt, err := r.Store.Put(t)
	return &receipt.Record, err
}

// Observe implements [Executor]. It counts retries as they happen.
func (r Runner) Observe(s *progress.Status) { s.Retries = int(r.Models.retries.Load()) }

// meter returns the models of a part of a trial, charging to an account.
func (ms *Models) meter(r *Recipe, part Part, account Account) (map[string]llm.Model, error) {
	models := map[string]llm.Model{}
	for _, name := range slices.DeleteFunc(r.modelsFor(part), control.Is) {
		m, err := ms.open(name, r.Sampling)
		if err != nil {
			return nil, Fatal(err.Error())
		}
		if err := m.err(); err != nil {
			return nil, err
		}
		models[name] = metered{m, account, r.Prices}
	}
	return models, nil
}

// Check finds each missing key. It sends nothing.
func (ms *Models) Check(names []string) error {
	var errs []error
	for _, name := range names {
		if !control.Is(name) {
			_, err := ms.open(name, Sampling{})
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Preflight makes one call to each model of the cells, all at once: a tool
// call if it plays an agent, else a plain one.
func (ms *Models) Preflight(ctx context.Context, cells []*Cell, account Account) error {
	var names []string
	recipes, agents := map[string]*Recipe{}, map[string]bool{}
	for _, c := range cells {
		for _, name := range slices.DeleteFunc(c.modelsFor(Whole), control.Is) {
			names = append(names, name)
			recipes[name], agents[name] = c.Recipe, agents[name] || slices.Contains(c.Models, name)
		}
	}
	names = distinct(names)
	errs := make([]error, len(names))
	var wg sync.WaitGroup
	for i, name := range names {
		wg.Go(func() {
			check, r := provider.Reach, recipes[name]
			if agents[name] {
				check = provider.Preflight
			}
			m, err := ms.open(name, r.Sampling)
			if errs[i] = err; err == nil {
				errs[i] = check(ctx, metered{m, account, r.Prices})
			}
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}
