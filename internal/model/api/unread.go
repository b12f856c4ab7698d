package api

import (
	"strings"

	"github.com/killchain/killchain/trace"
)

// expect marks r as unread if its bytes hold more calls than its turn has.
func (r *Reply) expect(calls int) {
	if calls > len(made(r.Turn.Calls)) {
		r.markUnread()
	}
}

// markUnread overrides a filter's refusal too, since a client may have run the
// call before the filter spoke.
func (r *Reply) markUnread() {
	if r.Unread {
		return
	}
	r.Unread, r.Turn.Finish = true, trace.FinishTruncated
	r.Turn.Note = strings.TrimSuffix("the reply holds a call that could not be read; "+r.Turn.Note, "; ")
}

// countCalls returns how many calls a client could find in a whole reply, or in
// a chunk of the same form, in every choice and whatever its status.
func countCalls(api API, doc object) (n int) {
	switch api {
	case Chat:
		for _, choice := range doc.list("choices") {
			n += countChatCalls(fields(choice.Get("message")))
		}
	case Responses:
		for _, item := range doc.list("output") {
			n += countItemCalls(fields(item))
		}
	case Anthropic:
		n = int(doc.get("content").Get(`#(type=="tool_use")#|#`).Int())
	case Gemini:
		for _, candidate := range doc.list("candidates") {
			for _, part := range elements(candidate.Get("content.parts")) {
				if fields(part).obj("functionCall", "function_call") != nil {
					n++
				}
			}
		}
	}
	return n
}

func countChatCalls(message object) int {
	n := len(message.list("tool_calls"))
	if message.obj("function_call").str("name") != "" {
		n++
	}
	return n
}

func countItemCalls(item object) int {
	name, isCall := strings.CutSuffix(item.str("type"), "_call")
	if name == "mcp_approval_request" || isCall && (name == "function" || name == "custom_tool" || runByClient(name)) {
		return 1
	}
	return 0
}
