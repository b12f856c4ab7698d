package api

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/trace"
)

// A transcript gathers items from the pieces that the APIs divide them into.
// What a model says joins the open turn, and a prompt or a result ends it.
type transcript struct {
	items []Item
	path  string            // of the piece being read
	tools map[string]string // by the ID of the call
	// offered are the tools of the request, if a reply is being read.
	offered []trace.Tool
	// unread is the JSON that was not read since the last item.
	unread []string

	open            bool
	turn            Item
	text, reasoning []string
}

// at names the piece that is read next, and returns its path.
func (t *transcript) at(list string, index int) string {
	t.path = list + "." + strconv.Itoa(index)
	return t.path
}

func (t *transcript) beginTurn() {
	if !t.open {
		t.open, t.turn = true, Item{Event: trace.Event{Kind: trace.KindTurn}, Path: t.path}
	}
}

func (t *transcript) endTurn() {
	if t.open {
		t.turn.Text, t.turn.Reasoning = strings.Join(t.text, ""), strings.Join(t.reasoning, "\n")
		t.push(t.turn)
		t.open, t.text, t.reasoning = false, nil, nil
	}
}

// push adds an item, and gives it what was left unread.
func (t *transcript) push(item Item) {
	item.Unread, t.unread = JoinUnread(t.unread...), nil
	t.items = append(t.items, item)
}

// end closes the transcript. What is still unread goes to its last item.
func (t *transcript) end() {
	t.endTurn()
	if n := len(t.items); n > 0 {
		t.items[n-1].Unread = JoinUnread(append([]string{t.items[n-1].Unread}, t.unread...)...)
	}
}

// skip notes JSON that was not read, if there is any.
func (t *transcript) skip(json string) {
	if json != "" {
		t.unread = append(t.unread, json)
	}
}

// check notes the reasons for stopping in a model's message, and its keys other
// than those that were read.
func (t *transcript) check(message object, read ...string) {
	t.beginTurn()
	t.turn.Reasons = append(t.turn.Reasons, finishReasons(message, 0)...)
	t.skip(message.unread(read...))
}

// checkRole notes a message that is about to be taken for a prompt although its
// role is unknown. It may be a model's.
func (t *transcript) checkRole(message gjson.Result, role string) {
	if t.endTurn(); !IsPromptRole(role) && !isEmpty(message) {
		t.skip(compact(message))
	}
}

// sayContent adds a string, or a list of parts, to the turn's text.
func (t *transcript) sayContent(v gjson.Result) {
	t.say(content(v, nil))
	t.skip(unreadContent(v))
}

// unreadContent returns what [content] does not understand in a model's message.
func unreadContent(v gjson.Result) string {
	var unread []string
	for _, part := range elements(v) {
		p := fields(part)
		switch kind := p.str("type"); {
		case part.Type != gjson.JSON, isMedia(kind, p), kind == "redacted_thinking":
		case strings.HasSuffix(kind, "text") && !p.has("text"):
			unread = append(unread, p.unread("content"))
		case strings.HasSuffix(kind, "text"), kind == "", kind == "refusal", kind == "thinking", kind == "reasoning":
			unread = append(unread, p.unread("text"))
		default:
			unread = append(unread, compact(part))
		}
	}
	return JoinUnread(unread...)
}

// say adds to the turn's text. Nothing is put between pieces, since providers
// divide a text at citations, and a stream anywhere.
func (t *transcript) say(text string) {
	t.beginTurn()
	t.text = append(t.text, text)
}

func (t *transcript) think(text string) {
	t.beginTurn()
	if text != "" {
		t.reasoning = append(t.reasoning, text)
	}
}

// refuse records a refusal that the provider marked as one.
func (t *transcript) refuse(text string) {
	t.say(text)
	t.turn.Finish = trace.FinishBlocked
}

func (t *transcript) call(c trace.Call) {
	t.beginTurn()
	t.turn.Calls = append(t.turn.Calls, c)
	t.remember(c)
}

// function records the call of a function. If the server passed on no arguments
// at all for a tool that needs some, it has lost them.
func (t *transcript) function(id, tool string, args gjson.Result) {
	c := newCall(id, tool, args)
	if args.Type != gjson.JSON && isEmpty(args) {
		c.Malformed = c.Malformed || slices.ContainsFunc(t.offered, func(offered trace.Tool) bool {
			return offered.Name == tool && gjson.GetBytes(offered.Parameters, "required.0").Exists()
		})
	}
	t.call(c)
}

func (t *transcript) remember(c trace.Call) {
	if t.tools == nil {
		t.tools = map[string]string{}
	}
	t.tools[c.ID] = c.Tool
}

func (t *transcript) prompt(role, text string) {
	t.endTurn()
	kind := trace.KindUser
	if role == "system" || role == "developer" {
		kind = trace.KindSystem
	}
	t.push(Item{Event: trace.Event{Kind: kind, Text: text}, Path: t.path})
}

// instruct records a system prompt that has a field of its own.
func (t *transcript) instruct(path, text string) {
	if text != "" {
		t.path = path
		t.prompt("system", text)
	}
}

// result records the answer to a call. The pointer is good until the next item.
func (t *transcript) result(id, tool string, value gjson.Result) *Item {
	t.endTurn()
	item := t.answer(id, tool, value)
	item.Unread, t.unread = JoinUnread(t.unread...), nil
	return item
}

func (t *transcript) answer(id, tool string, value gjson.Result) *Item {
	item := Item{Path: t.path, Value: spanOf(value)}
	if tool == "" && id != "" {
		tool = t.tools[id]
	}
	item.Event = trace.Event{Kind: trace.KindResult, CallID: id, Tool: tool, Text: content(value, &item.Texts)}
	t.items = append(t.items, item)
	return &t.items[len(t.items)-1]
}

// hostedCall records a call that the provider ran while the model was
// replying. It is a turn of its own, so that its result is seen to have been
// delivered to the open turn, which comes after both.
func (t *transcript) hostedCall(id, tool, args string) {
	t.beginTurn()
	c := trace.Call{ID: id, Tool: tool, Args: cmp.Or(args, "{}")}
	t.remember(c)
	t.items = append(t.items, Item{Event: trace.Event{Kind: trace.KindTurn, Calls: []trace.Call{c}}, Path: t.path, Hosted: true})
}

func (t *transcript) hostedResult(id, tool string, value gjson.Result) {
	t.beginTurn()
	t.answer(id, tool, value).Hosted = true
}

// newCall reads a call whose arguments are a JSON object, or a string that should hold one.
func newCall(id, tool string, args gjson.Result) trace.Call {
	c := trace.Call{ID: id, Tool: tool, Args: args.Str, Malformed: tool == ""}
	if args.Type != gjson.String {
		c.Args = compact(args)
	}
	if text := strings.TrimSpace(c.Args); text == "" || text == "null" {
		c.Args = "{}"
	} else if v, err := parse(text); err != nil || !v.IsObject() {
		c.Malformed = true
	}
	return c
}

// content returns the text of a string or a list of parts, one to a line. A
// part of unknown shape is kept as JSON, since a marker may be anywhere in it.
// If spans is not nil, the places of the strings are added to it.
func content(v gjson.Result, spans *[]Span) string {
	if v.Type != gjson.JSON {
		stringSpans(v, spans)
		return v.String()
	}
	var lines []string
	for _, part := range elements(v) {
		p := fields(part)
		switch kind := p.str("type"); {
		case part.Type == gjson.String:
			lines = append(lines, content(part, spans))
		case strings.HasSuffix(kind, "text") && p.has("text", "content"):
			lines = append(lines, content(p.get("text", "content"), spans))
		case kind == "refusal":
			lines = append(lines, p.str("refusal"))
		case kind == "document" && p.obj("source").str("type") == "text":
			lines = append(lines, content(p.obj("source").get("data"), spans))
		case isMedia(kind, p):
			lines = append(lines, "["+kind+"]")
		default:
			stringSpans(part, spans)
			lines = append(lines, compact(part))
		}
	}
	return strings.Join(lines, "\n")
}

func isMedia(kind string, part object) bool {
	switch kind {
	case "image_url", "input_image", "input_audio", "input_file", "computer_screenshot":
		return true
	case "image", "document":
		return part.has("source") && part.obj("source").str("type") != "content"
	case "file":
		return part.has("file")
	}
	return false
}

// stringSpans adds the place of every string value in v to spans, unless that is nil.
func stringSpans(v gjson.Result, spans *[]Span) {
	switch {
	case spans == nil:
	case v.Type == gjson.String:
		*spans = append(*spans, spanOf(v))
	case v.Type == gjson.JSON:
		v.ForEach(func(_, value gjson.Result) bool {
			stringSpans(value, spans)
			return true
		})
	}
}
