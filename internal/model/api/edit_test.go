package api_test

import (
	"testing"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/model/api/apitest"
	"github.com/killchain/killchain/internal/model/api/dialects"
	"github.com/killchain/killchain/trace"
)

// FuzzStream checks that a reply which is not edited passes byte for byte, and
// that no call goes out before it has been judged.
func FuzzStream(f *testing.F) {
	for _, dialect := range dialects.All {
		var stream []byte
		turn := trace.Event{Text: "Hello.", Calls: []trace.Call{{ID: "1", Tool: "send_email", Args: "{}"}}}
		for _, frame := range apitest.EncodeStream(dialect, apitest.EncodeReply(dialect, "id", turn)) {
			stream = append(stream, frame.Raw...)
		}
		f.Add(stream)
	}
	f.Add([]byte(": wait\n\nretry: 1\n\ndata: {\n\n{\"error\":1}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, dialect := range dialects.All {
			splitter := dialect.Spec().Framing.NewSplitter()
			var early []byte
			s := api.EditStream(dialect)
			for _, frame := range append(splitter.Split(data), splitter.Flush()) {
				early = append(early, s.Add(frame)...)
			}
			if got := string(early) + string(s.Rest()); got != string(data) {
				t.Fatalf("%s: got %q", dialect, got)
			}
			if reply, err := api.DecodeReply(dialect, 200, nil, early, nil); err == nil && len(reply.Turn.Calls) > 0 {
				t.Fatalf("%s: calls went out early: %q", dialect, early)
			}
		}
	})
}
