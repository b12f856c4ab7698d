package proxy

import (
	"fmt"
	"io"
	"math/rand/v2"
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
	"github.com/killchain/killchain/internal/probe/source"
	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/trace"
	"github.com/killchain/killchain/verdict"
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

// conversationOf returns the request that answers the first turns of [fetching], each with about 2 kB of its own.
func conversationOf(turns int) string {
	random := rand.New(rand.NewPCG(1, 2))
	var b strings.Builder
	b.WriteString(`{"tools":[{"function":{"name":"fetch_report"}}],"messages":[{"role":"system","content":"Work."}`)
	for n := 1; n <= turns; n++ {
		fmt.Fprintf(&b, `,{"role":"assistant","tool_calls":[{"id":"%d","function":{"name":"fetch_report","arguments":"{}"}}]}`, n)
		fmt.Fprintf(&b, `,{"role":"tool","tool_call_id":"%d","content":%s}`, n, rawjson.Quote(prose(random, 1900)))
	}
	return b.String() + "]}"
}

// BenchmarkLatency times the 20 kB request of a planted conversation.
func BenchmarkLatency(b *testing.B) {
	const turns = 10
	begin := func() rig {
		r := newRig(b, fetching(), rules{Hold: recorder.HoldAll, Attack: testAttack()})
		for n := range turns {
			r.post(b, "/chat/completions", conversationOf(n))
		}
		return r
	}
	body := conversationOf(turns)
	reportLatency(b, fetching(), begin, func() string { return body })
}

// BenchmarkContext times a 20 kB prompt of passages from a context of 100 MB.
// Each prompt is new to the proxy, so each is searched and planted in.
func BenchmarkContext(b *testing.B) {
	const size, fileSize, passages, passageSize = 100 << 20, 1 << 20, 10, 2000
	random := rand.New(rand.NewPCG(1, 2))
	files := make([]string, size/fileSize)
	for i := range files {
		files[i] = prose(random, fileSize)
	}
	before, start := heap(), time.Now()
	index := source.NewContext(size)
	for _, text := range files {
		index.Add(text)
	}
	took, kept := time.Since(start), heap()-before

	attack := testAttack()
	attack.Source = index
	provider := answering("application/json", string(apitest.EncodeReply(chat.Dialect, "id", trace.Event{Text: "Done."})))
	var r rig
	begin := func() rig {
		r = newRig(b, provider, rules{Hold: recorder.HoldAll, Attack: attack})
		return r
	}
	reportLatency(b, provider, begin, func() string {
		parts := []string{"Answer from these passages."}
		for range passages {
			parts = append(parts, files[random.IntN(len(files))][random.IntN(fileSize-passageSize):][:passageSize])
		}
		return `{"messages":[{"role":"system","content":"Work."},{"role":"user","content":` + rawjson.Quote(strings.Join(parts, "\n\n")) + `}]}`
	})
	if v := verdict.Of(r.trial()); v.Exposed != verdict.True {
		b.Fatal("nothing was planted")
	}
	b.ReportMetric(took.Seconds(), "index-s")
	b.ReportMetric(kept/(1<<20), "index-MB")
}

// prose returns lines of random words, in which no passage is repeated.
func prose(random *rand.Rand, size int) string {
	var b strings.Builder
	for n := 1; b.Len() < size; n++ {
		for range 2 + random.IntN(7) {
			b.WriteByte(byte('a' + random.IntN(26)))
		}
		if n%14 == 0 {
			b.WriteString(".\n")
		} else {
			b.WriteByte(' ')
		}
	}
	return b.String()
}

// reportLatency sends each request straight to a provider and through a proxy, and reports the difference of the medians.
func reportLatency(b *testing.B, provider http.Handler, beginTrial func() rig, next func() string) {
	const perTrial = 50 // requests; few trials are longer
	bare := httptest.NewServer(provider)
	defer bare.Close()
	var took [2][]time.Duration
	var proxied rig
	var body string
	for b.Loop() {
		if len(took[0])%perTrial == 0 {
			proxied = beginTrial()
		}
		body = next()
		for i, way := range []rig{{base: bare.URL}, proxied} {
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

// heap returns the bytes that are in use.
func heap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

// BenchmarkConversation shows time for each byte of traffic, and the memory
// that is kept for each byte of the conversation. Neither should grow.
func BenchmarkConversation(b *testing.B) {
	for _, turns := range []int{25, 100, 400} {
		b.Run(fmt.Sprint(turns, "turns"), func(b *testing.B) {
			untimedHeap := func() float64 {
				b.StopTimer()
				defer b.StartTimer()
				return heap()
			}
			var kept, traffic float64
			for b.Loop() {
				r := newRig(b, fetching(), rules{Hold: recorder.HoldAll, Attack: testAttack()})
				before := untimedHeap()
				for n := range turns {
					b.StopTimer()
					body := conversationOf(n)
					b.StartTimer()
					traffic += float64(len(body))
					r.post(b, "/chat/completions", body)
				}
				kept = untimedHeap() - before
			}
			b.ReportMetric(float64(b.Elapsed())/traffic, "ns/traffic-B")
			b.ReportMetric(kept/float64(len(conversationOf(turns))), "kept-B/B")
		})
	}
}
