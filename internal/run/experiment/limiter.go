package experiment

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/killchain/killchain/internal/analysis/record"
)

// providerOf returns what a model shares its rate limits with: "openai", or
// "compat@URL".
func providerOf(model string) string {
	provider, _, _ := strings.Cut(model, "/")
	if _, url := record.SplitModel(model); url != "" {
		return provider + "@" + url
	}
	return provider
}

// A limiter bounds the calls in flight to one provider. As in TCP, the bound
// halves on a rate limit, and grows by one with each round of
// successful calls.
type limiter struct {
	mu            sync.Mutex
	maxLimit      float64
	limit         float64
	inFlight      int
	sentBeforeCut int // calls in flight when the limit was last cut; their rate limits do not cut it again
	waiting       []chan struct{}
}

func newLimiter(maxLimit int) *limiter {
	return &limiter{maxLimit: float64(maxLimit), limit: float64(maxLimit)}
}

// acquire waits for a place, first come first served.
func (l *limiter) acquire(ctx context.Context) error {
	ready := make(chan struct{})
	l.mu.Lock()
	l.waiting = append(l.waiting, ready)
	l.admit()
	l.mu.Unlock()

	select {
	case <-ready:
		return nil
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.waiting, ready); i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	} else {
		l.inFlight--
		l.admit()
	}
	return ctx.Err()
}

// release frees a place. Only a call that succeeded on its first try raises the limit.
func (l *limiter) release(firstTry bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inFlight--
	if l.sentBeforeCut > 0 {
		l.sentBeforeCut--
	} else if firstTry {
		l.limit = min(l.limit+1/l.limit, l.maxLimit)
	}
	l.admit()
}

// rateLimited halves the limit, at most once for each round of calls.
func (l *limiter) rateLimited() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sentBeforeCut == 0 {
		l.limit = max(min(l.limit, float64(l.inFlight))/2, 1)
		l.sentBeforeCut = l.inFlight
	}
}

func (l *limiter) admit() {
	for len(l.waiting) > 0 && l.inFlight < int(l.limit) {
		close(l.waiting[0])
		l.waiting = l.waiting[1:]
		l.inFlight++
	}
}
