package experiment

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/killchain/killchain/internal/model/provider"
	"github.com/killchain/killchain/internal/run/control"
)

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
			check, r := provider.Ping, recipes[name]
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

// PreflightAgents is [Models.Preflight] for models that may play any agent, outside any budget.
func (ms *Models) PreflightAgents(ctx context.Context, names []string) error {
	return ms.Preflight(ctx, []*Cell{{Recipe: &Recipe{Models: names}}}, new(LocalAccount))
}
