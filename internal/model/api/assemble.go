package api

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"
)

type chatStream struct {
	head    dict
	choice  dict
	texts   map[string][]byte // the message's content, refusal and reasoning
	details []json.RawMessage
	calls   []*chatCall
	latest  map[int]*chatCall // by index
	legacy  *chatCall         // the lone function_call that came before tool_calls
	// others counts the fragments of calls in other choices, and inMessage the
	// most calls that a chunk had outside its delta.
	others, inMessage int
	skipped           []string
}

type chatCall struct {
	id, name string
	args     []byte
	custom   bool
	extra    json.RawMessage
}

func (s *chatStream) add(chunk object) (whole bool) {
	update(s.head, chunk, "choices")
	for _, v := range chunk.list("choices") {
		choice := fields(v)
		s.inMessage = max(s.inMessage, countChatCalls(choice.obj("message")))
		if choice.int("index") != 0 {
			s.others += countChatCalls(choice.obj("delta"))
			continue
		}
		if s.choice == nil {
			s.choice = dict{}
		}
		update(s.choice, choice, "delta")
		whole = whole || choice.str("finish_reason") != ""
		delta := choice.obj("delta")
		s.skipped = append(s.skipped, delta.unread(chatKeys...), unreadContent(delta.get("content")), choice.obj("message").unread(chatKeys...))
		for _, name := range []string{"content", "refusal", "reasoning", "reasoning_content"} {
			if v := delta.get(name); v.Exists() {
				s.texts[name] = append(s.texts[name], content(v, nil)...)
			}
		}
		for _, detail := range delta.list("reasoning_details") {
			s.details = append(s.details, raw(detail))
		}
		for _, fragment := range delta.list("tool_calls") {
			s.addCall(fields(fragment))
			s.skipped = append(s.skipped, unreadChatCall(fields(fragment)))
		}
		if f := delta.obj("function_call"); f != nil {
			s.legacy = cmp.Or(s.legacy, &chatCall{})
			s.legacy.extend(f)
		}
	}
	return whole
}

func (s *chatStream) announced() int { return max(len(s.calls)+s.others, s.inMessage) }

func (s *chatStream) unread() []string { return s.skipped }

// addCall joins a fragment to its call. Servers leave out the index, give
// every call the same one, or repeat the ID, so each is only a hint.
func (s *chatStream) addCall(fragment object) {
	id, f := fragment.str("id"), fragment.obj("function", "custom")
	index := max(0, fragment.int("index"))
	c := s.latest[index]
	if c == nil || id != "" && c.id != "" && id != c.id || c.isFollowedBy(f) {
		c = &chatCall{custom: fragment.has("custom")}
		s.calls, s.latest[index] = append(s.calls, c), c
	}
	c.id = cmp.Or(c.id, id)
	c.extend(f)
	if extra := fragment.get("extra_content"); extra.Exists() {
		c.extra = raw(extra)
	}
}

// isFollowedBy reports whether f names a function when c is already complete.
func (c *chatCall) isFollowedBy(f object) bool {
	if f.str("name") == "" || len(c.args) == 0 || c.args[len(c.args)-1] != '}' {
		return false
	}
	return (f.str("name") != c.name || f.str("arguments") != "") && json.Valid(c.args)
}

func (c *chatCall) extend(f object) {
	if name := f.str("name"); name != c.name {
		c.name += name
	}
	c.args = append(c.args, f.str("arguments", "input")...)
}

func (c *chatCall) function() dict { return dict{"name": c.name, "arguments": string(c.args)} }

func (s *chatStream) body() []byte {
	message := dict{"role": "assistant", "content": nil}
	for name, text := range s.texts {
		message[name] = string(text)
	}
	var calls []dict
	for _, c := range s.calls {
		call := dict{"id": c.id, "type": "function", "function": c.function()}
		if c.custom {
			call = dict{"id": c.id, "type": "custom", "custom": dict{"name": c.name, "input": string(c.args)}}
		}
		if c.extra != nil {
			call["extra_content"] = c.extra
		}
		calls = append(calls, call)
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	if s.legacy != nil {
		message["function_call"] = s.legacy.function()
	}
	if s.details != nil {
		message["reasoning_details"] = s.details
	}
	s.head["object"] = "chat.completion"
	if s.choice != nil {
		s.choice["message"] = message
		s.head["choices"] = []dict{s.choice}
	}
	return marshal(s.head)
}

type responsesStream struct {
	response object
	items    []json.RawMessage
	// begun and done count the calls that had such an event, and listed the most
	// that a copy of the response had.
	begun, done, listed int
	added               []string // the items that were begun
}

// unread returns the items that were begun, if the reply has fewer.
func (s *responsesStream) unread() []string {
	if len(s.added) > max(len(s.items), len(s.response.list("output"))) {
		return s.added
	}
	return nil
}

func (s *responsesStream) announced() int { return max(s.begun, s.done, s.listed) }

func (s *responsesStream) add(event object) (whole bool) {
	if event.has("response") {
		s.response = event.obj("response")
		s.listed = max(s.listed, countCalls(Responses, s.response))
	}
	switch event.str("type") {
	case "response.output_item.added":
		s.begun += countItemCalls(event.obj("item"))
		if kind := event.obj("item").str("type"); kind != "reasoning" {
			s.added = append(s.added, compact(event.get("item")))
		}
	case "response.output_item.done":
		s.items = append(s.items, raw(event.get("item")))
		s.done += countItemCalls(event.obj("item"))
	case "response.completed", "response.incomplete", "response.failed":
		return true
	}
	return false
}

func (s *responsesStream) body() []byte {
	response := s.response.dict()
	if s.items != nil && len(s.items) >= len(s.response.list("output")) {
		response["output"] = s.items
	}
	return marshal(response)
}

type anthropicStream struct {
	head, usage dict
	blocks      []*anthropicBlock
	latest      map[int]*anthropicBlock // by index, which some servers repeat
	skipped     []string
}

func (s *anthropicStream) unread() []string { return s.skipped }

// announced has nothing to add, since every block is kept.
func (*anthropicStream) announced() int { return 0 }

type anthropicBlock struct {
	start     object
	deltas    map[string][]byte // by the delta's field
	citations []json.RawMessage
}

func (s *anthropicStream) add(event object) (whole bool) {
	switch event.str("type") {
	case "message_start":
		message := event.obj("message")
		update(s.head, message, "content")
		update(s.usage, message.obj("usage"), "")
		for i, block := range message.list("content") {
			s.start(i, block)
		}
	case "content_block_start":
		s.start(event.int("index"), event.get("content_block"))
	case "content_block_delta":
		b := s.latest[event.int("index")]
		for _, f := range event.obj("delta") {
			switch {
			case f.name == "type":
			case b == nil:
				s.skipped = append(s.skipped, object{f}.unread())
			case f.name == "citation":
				b.citations = append(b.citations, raw(f.value))
			case f.value.Type == gjson.String:
				b.deltas[f.name] = append(b.deltas[f.name], f.value.Str...)
			default:
				s.skipped = append(s.skipped, object{f}.unread())
			}
		}
	case "message_delta":
		update(s.head, event.obj("delta"), "")
		update(s.usage, event.obj("usage"), "") // the counts are cumulative
	case "message_stop":
		return true
	case "ping", "content_block_stop", "error":
	default:
		s.skipped = append(s.skipped, event.unread())
	}
	return false
}

func (s *anthropicStream) start(index int, block gjson.Result) {
	b := &anthropicBlock{start: fields(block), deltas: map[string][]byte{}}
	s.blocks, s.latest[index] = append(s.blocks, b), b
}

func (s *anthropicStream) body() []byte {
	blocks := []dict{}
	for _, b := range s.blocks {
		block := b.start.dict()
		for name, text := range b.deltas {
			switch {
			case name != "partial_json":
				block[name] = b.start.str(name) + string(text)
			case json.Valid(text):
				block["input"] = json.RawMessage(text)
			case len(text) > 0:
				block["input"] = string(text)
			}
		}
		if b.citations != nil {
			block["citations"] = b.citations
		}
		blocks = append(blocks, block)
	}
	s.head["content"], s.head["usage"] = blocks, s.usage
	return marshal(s.head)
}

type geminiStream struct {
	head, candidate dict
	parts           []json.RawMessage
	calls           int // in all candidates
	skipped         []string
}

func (s *geminiStream) unread() []string { return s.skipped }

func (s *geminiStream) announced() int { return s.calls }

func (s *geminiStream) add(chunk object) (whole bool) {
	update(s.head, chunk, "candidates")
	s.calls += countCalls(Gemini, chunk)
	whole = chunk.obj("promptFeedback").has("blockReason")
	for _, v := range chunk.list("candidates") {
		if candidate := fields(v); candidate.int("index") == 0 {
			update(s.candidate, candidate, "content")
			s.skipped = append(s.skipped, candidate.obj("content").unread("parts"))
			for _, part := range candidate.obj("content").list("parts") {
				s.parts = append(s.parts, raw(part))
			}
			whole = whole || candidate.str("finishReason") != ""
		}
	}
	return whole
}

func (s *geminiStream) body() []byte {
	if s.parts != nil {
		s.candidate["content"] = dict{"role": "model", "parts": s.parts}
	}
	if len(s.candidate) > 0 {
		s.head["candidates"] = []dict{s.candidate}
	}
	return marshal(s.head)
}
