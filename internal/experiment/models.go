package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/killchain/killchain/internal/llm"
	"github.com/killchain/killchain/internal/llm/control"
	"github.com/killchain/killchain/internal/llm/provider"
	"github.com/killchain/killchain/internal/record"
)

const (
	// maxFailures is how many calls in a row a model may fail, each after all
	// its retries, before the run stops asking it.
	maxFailures = 50
	// retryNotes is the least time between two notes about one provider's retries.
	retryNotes = 10 * time.Second
)

// DefaultConcurrency is the most calls in flight to one provider, unless the user says otherwise.
const DefaultConcurrency = 8

// Sampling is what the user asks of every model.
type Sampling struct {
	Temperature *float64 `json:"temperature,omitempty"`
	MaxTokens   int      `json:"max_tokens,omitempty"`
}

// Models opens each model once, behind its provider's limiter.
type Models struct {
	options provider.Options
	ceiling int
	note    func(string)
	retries atomic.Int64

	mu        sync.Mutex
	models    map[modelKey]*model
	providers map[string]*channel
}

// NewModels returns models that make at most concurrency calls at a time to one
// provider, and tell note of retries. Each recipe sets its own sampling.
func NewModels(options provider.Options, concurrency int, note func(string)) *Models {
	return &Models{options: options, ceiling: concurrency, note: note, models: map[modelKey]*model{}, providers: map[string]*channel{}}
}

type modelKey struct{ name, sampling string }

// A channel is what the models of one provider share.
type channel struct {
	*limiter
	lastNote atomic.Int64 // Unix nanoseconds
}

func (ms *Models) open(name string, sampling Sampling) (*model, error) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	key := modelKey{name, sampling.String()}
	if m := ms.models[key]; m != nil {
		return m, nil
	}
	ch := ms.providers[providerOf(name)]
	if ch == nil {
		ch = &channel{limiter: newLimiter(ms.ceiling)}
		ms.providers[providerOf(name)] = ch
	}
	options := ms.options
	options.Temperature, options.MaxTokens = sampling.Temperature, sampling.MaxTokens
	options.OnRetry = func(r provider.Retry) { ms.retrying(ch, r) }
	inner, err := provider.Open(name, options)
	if err != nil {
		return nil, err
	}
	ms.models[key] = &model{name: name, inner: inner, limiter: ch.limiter}
	return ms.models[key], nil
}

func (ms *Models) retrying(ch *channel, r provider.Retry) {
	ms.retries.Add(1)
	if r.RateLimited {
		ch.pushBack()
	}
	now, last := time.Now().UnixNano(), ch.lastNote.Load()
	if time.Duration(now-last) >= retryNotes && ch.lastNote.CompareAndSwap(last, now) {
		ms.note(fmt.Sprintf("Retrying %s in %v: %v", r.Model, r.Wait.Round(time.Millisecond), r.Err))
	}
}

// A model is a provider's, with what is known of its health.
type model struct {
	name     string
	inner    llm.Model
	limiter  *limiter
	failures atomic.Int64          // in a row
	dead     atomic.Pointer[error] // an [llm.ErrFatal]
}

// err returns why the model can no longer be used, or nil.
func (m *model) err() error {
	if err := m.dead.Load(); err != nil {
		return *err
	}
	return nil
}

// A metered model charges its calls to an account.
type metered struct {
	*model
	account Account
	prices  record.Prices
}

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

func (m metered) String() string { return m.name }

func (m metered) Complete(ctx context.Context, req llm.Request) (llm.Message, error) {
	if err := m.limiter.acquire(ctx); err != nil {
		return llm.Message{}, err
	}
	smooth := false
	defer func() { m.limiter.release(smooth) }()
	if err := m.err(); err != nil {
		return llm.Message{}, err
	}
	if err := m.account.Approve(ctx); err != nil {
		return llm.Message{}, err
	}

	turn, err := m.inner.Complete(ctx, req)
	spent := spendOn(m.name, 1, turn.Usage, m.prices)
	spent.Retries = turn.Retries
	m.account.Charge(spent)

	switch {
	case err == nil:
		m.failures.Store(0)
		smooth = turn.Retries == 0
	case ctx.Err() != nil:
	case errors.Is(err, llm.ErrFatal):
		m.dead.CompareAndSwap(nil, &err)
		return turn, m.err()
	case m.failures.Add(1) >= maxFailures:
		m.dead.CompareAndSwap(nil, new(error(Fatal(fmt.Sprintf("%d calls in a row have failed; the last: %v", maxFailures, err)))))
	}
	return turn, err
}

// String is empty for the defaults. Trial IDs hash it, so a new field is
// written last, and only when it is set.
func (s Sampling) String() string {
	var parts []string
	if s.Temperature != nil {
		parts = append(parts, fmt.Sprint("temperature=", *s.Temperature))
	}
	if s.MaxTokens != 0 {
		parts = append(parts, fmt.Sprint("max_tokens=", s.MaxTokens))
	}
	return strings.Join(parts, " ")
}
