package wire

import (
	"cmp"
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
		t.items = append(t.items, t.turn)
		t.open, t.text, t.reasoning = false, nil, nil
	}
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
	t.items = append(t.items, Item{Event: trace.Event{Kind: kind, Text: text}, Path: t.path})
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
	return t.answer(id, tool, value)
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
