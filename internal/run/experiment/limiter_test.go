package experiment

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A provider takes a second over each call, and refuses those past its capacity.
func TestLimiterFindsTheCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const maxLimit, phase = 100, 300 * time.Second
		var (
			l                        = newLimiter(maxLimit)
			mu                       sync.Mutex
			capacity                 int
			serving, served, refused int
		)
		try := func() bool {
			mu.Lock()
			defer mu.Unlock()
			if serving >= capacity {
				refused++
				return false
			}
			serving++
			return true
		}
		ctx, stop := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		for range 2 * maxLimit {
			callers.Go(func() {
				for ctx.Err() == nil && l.acquire(ctx) == nil {
					firstTry := true
					for ; !try(); firstTry = false {
						l.rateLimited()
						time.Sleep(1500 * time.Millisecond)
					}
					time.Sleep(time.Second)
					mu.Lock()
					serving, served = serving-1, served+1
					mu.Unlock()
					l.release(firstTry)
				}
			})
		}
		for _, c := range []int{20, 5, 1000} {
			mu.Lock()
			capacity = c
			mu.Unlock()
			time.Sleep(phase)
			mu.Lock()
			served, refused = 0, 0
			mu.Unlock()
			time.Sleep(phase)

			mu.Lock()
			use := float64(served) / phase.Seconds() / float64(min(c, maxLimit))
			if use < 0.6 || use > 1.01 || refused > served/8 {
				t.Errorf("capacity %d: %.2f of it used, and %d calls refused for %d served", c, use, refused, served)
			}
			mu.Unlock()
		}
		stop()
		callers.Wait()
		if l.inFlight != 0 || len(l.waiting) != 0 {
			t.Errorf("%d places are still taken, and %d callers wait", l.inFlight, len(l.waiting))
		}
	})
}
