package provider_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/killchain/killchain/internal/model"
	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/model/api/anthropic"
	"github.com/killchain/killchain/internal/model/api/apitest"
	"github.com/killchain/killchain/internal/model/api/chat"
	"github.com/killchain/killchain/internal/model/api/gemini"
	"github.com/killchain/killchain/internal/model/api/responses"
	"github.com/killchain/killchain/internal/model/provider"
	"github.com/killchain/killchain/trace"
)

// BenchmarkComplete makes one call of about 5 kB, in the middle of a tool
// loop. The time includes that of a loopback server with a fixed reply.
func BenchmarkComplete(b *testing.B) {
	turn := trace.Event{Kind: trace.KindTurn, Calls: []trace.Call{{ID: "1", Tool: "tool_0", Args: `{"url":"https://example.org/q3"}`}}}
	req := model.Request{Messages: []model.Message{
		{Event: trace.Event{Kind: trace.KindUser, Text: strings.Repeat("Do the task. ", 40)}},
		{Event: turn},
		{Event: trace.Event{Kind: trace.KindResult, CallID: "1", Tool: "tool_0", Text: strings.Repeat("A line of the page.\n", 150)}},
	}}
	for i := range 8 {
		req.Tools = append(req.Tools, trace.Tool{
			Name: fmt.Sprint("tool_", i), Description: "Fetch a web page and return its text.",
			Parameters: []byte(`{"type":"object","properties":{"url":{"type":"string"}},"required":["url"]}`),
		})
	}
	for dialect, name := range map[api.Dialect]string{chat.Dialect: "compat", responses.Dialect: "openai", anthropic.Dialect: "anthropic", gemini.Dialect: "gemini"} {
		b.Run(dialect.Spec().Name, func(b *testing.B) {
			reply := apitest.EncodeReply(dialect, "id", turn)
			m := open(b, name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				_, _ = w.Write(reply)
			}), provider.Options{})
			b.ReportAllocs()
			for b.Loop() {
				if _, err := m.Complete(b.Context(), req); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
