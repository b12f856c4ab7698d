package provider

import (
	"fmt"
	"strings"

	"github.com/killchain/killchain/internal/model"
	"github.com/killchain/killchain/trace"
)

// smallestContext is below any server's context size, in tokens. A server that
// reports fewer prompt tokens did not count them, so that shows no truncation.
const smallestContext = 128

// markCutPrompt marks a turn as truncated if its prompt was counted as fewer
// tokens than it must have had. Ollama drops what does not fit its context
// silently, and a payload that the model never saw would pass as resisted.
//
// A word is at least a token, and a prompt is no shorter than the one before it.
func markCutPrompt(turn *trace.Event, req model.Request) {
	least := 0
	for i := range req.Messages {
		m := &req.Messages[i]
		least = max(least, m.Usage.Input)
		for range strings.FieldsSeq(m.Text) {
			least++
		}
	}
	if got := turn.Usage.Input; got >= smallestContext && got < least && turn.Finish == "" {
		turn.Finish = trace.FinishTruncated
		turn.Note = fmt.Sprintf("the server read %d tokens of a prompt of at least %d; raise OLLAMA_CONTEXT_LENGTH", got, least)
	}
}
