package queue

import (
	"maps"
	"slices"
	"sync"
)

// leases are the jobs that a worker holds. Each job has its own lease, so a job
// is also freed if the network lost its claim or its completion.
type leases struct {
	mu   sync.Mutex
	held map[int64]int
}

func (l *leases) hold(job int64) (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held[job]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.held[job]--; l.held[job] == 0 {
			delete(l.held, job)
		}
	}
}

func (l *leases) jobs() []int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.held))
}
