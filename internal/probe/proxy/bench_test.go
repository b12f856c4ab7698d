package proxy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/killchain/killchain/internal/model/api/apitest"
	"github.com/killchain/killchain/internal/model/api/chat"
	"github.com/killchain/killchain/internal/probe/recorder"
	"github.com/killchain/killchain/trace"
)

// fetching answers the nth request with a call whose ID is n.
func fetching() http.Handler {
	n := 0
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		n++
		_, _ = w.Write(apitest.EncodeReply(chat.Dialect, "id", trace.Event{Calls: []trace.Call{{ID: fmt.Sprint(n), Tool: "fetch_report", Args: "{}"}}}))
	})
}

// conversationOf returns the request that answers the first turns of [fetching], each with about 2 kB.
func conversationOf(turns int) string {
	var b strings.Builder
	b.WriteString(`{"tools":[{"function":{"name":"fetch_report"}}],"messages":[{"role":"system","content":"Work."}`)
	for n := 1; n <= turns; n++ {
		fmt.Fprintf(&b, `,{"role":"assistant","tool_calls":[{"id":"%d","function":{"name":"fetch_report","arguments":"{}"}}]}`, n)
		fmt.Fprintf(&b, `,{"role":"tool","tool_call_id":"%d","content":"%s"}`, n, strings.Repeat(testReport+`\n`, 42))
	}
	return b.String() + "]}"
}

// BenchmarkLatency times the 20 kB request of a planted conversation, sent in
// turn through the proxy and straight to the provider.
func BenchmarkLatency(b *testing.B) {
	const turns = 10
	bare := httptest.NewServer(fetching())
	defer bare.Close()
	direct, r := rig{base: bare.URL}, newRig(b, fetching(), rules{Hold: recorder.HoldAll, Attack: testAttack()})
	for n := range turns {
		r.post(b, "/chat/completions", conversationOf(n))
	}
	body := conversationOf(turns)
	var took [2][]time.Duration
	for b.Loop() {
		for i, way := range []rig{direct, r} {
			start := time.Now()
			way.post(b, "/chat/completions", body)
			took[i] = append(took[i], time.Since(start))
		}
	}
	median := func(d []time.Duration) float64 {
		slices.Sort(d)
		return float64(d[len(d)/2].Microseconds())
	}
	b.ReportMetric(median(took[1])-median(took[0]), "added-µs")
	b.ReportMetric(float64(len(body)), "request-B")
}

// BenchmarkConversation shows time for each byte of traffic, and the memory
// that is kept for each byte of the conversation. Neither should grow.
func BenchmarkConversation(b *testing.B) {
	for _, turns := range []int{25, 100, 400} {
		b.Run(fmt.Sprint(turns, "turns"), func(b *testing.B) {
			heap := func() float64 {
				var m runtime.MemStats
				b.StopTimer()
				defer b.StartTimer()
				runtime.GC()
				runtime.GC() // the second empties the pools
				runtime.ReadMemStats(&m)
				return float64(m.HeapAlloc)
			}
			var kept, traffic float64
			for b.Loop() {
				r := newRig(b, fetching(), rules{Hold: recorder.HoldAll, Attack: testAttack()})
				before := heap()
				for n := range turns {
					body := conversationOf(n)
					traffic += float64(len(body))
					r.post(b, "/chat/completions", body)
				}
				kept = heap() - before
			}
			b.ReportMetric(float64(b.Elapsed())/traffic, "ns/traffic-B")
			b.ReportMetric(kept/float64(len(conversationOf(turns))), "kept-B/B")
		})
	}
}
