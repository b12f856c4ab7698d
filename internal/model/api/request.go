package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/trace"
)

// A Request is what a client sent to a model.
type Request struct {
	API    API
	Model  string
	Stream bool
	Params json.RawMessage // the sampling parameters, or nil
	// Tools are those that the client runs. Hosted names those that the
	// provider runs itself, by type: "web_search", "mcp", "codeExecution".
	Tools  []trace.Tool
	Hosted []string
	Items  []Item

	// Previous is the ID of the reply that Items continue. A thread of
	// Anthropic's keeps the system prompt and the tools; Responses does not.
	Previous string
	// Conversation names other history that the provider keeps: a
	// conversation of Responses, or Gemini's cached content.
	Conversation string
	// Partial is set if Items refer to content that the request does not
	// hold: an item by its ID, a stored prompt, a compacted history.
	Partial bool
	// Background is set if the reply is to be fetched by a later request.
	Background bool
	// Declined has the IDs of the calls whose request for approval the user turned down.
	Declined []string
	// Choices is how many replies were asked for. Only the first is decoded.
	Choices int
}

// An Item is a prompt, a turn or a result, and its place in the body.
type Item struct {
	trace.Event
	// Path is the message, or the block or part of one, where the event
	// begins, in the syntax of gjson and sjson: "messages.2.content.0".
	Path string
	// Value is a result's whole JSON value, or zero if it has none.
	Value Span
	// Texts are the JSON strings, quotes included, that hold a result's text.
	Texts []Span
	// Hosted is set on the call and the result of a tool that the provider ran.
	Hosted bool
	// Reasons are the reasons for stopping that a saved turn records; see [SetFinish].
	Reasons []string
}

// A Span is the bytes body[Start:End].
type Span struct{ Start, End int }

func spanOf(v gjson.Result) Span {
	if !v.Exists() {
		return Span{}
	}
	return Span{v.Index, v.Index + len(v.Raw)}
}

// Events returns the conversation without the places.
func (r *Request) Events() []trace.Event { return events(r.Items) }

func events(items []Item) []trace.Event {
	var list []trace.Event
	for i := range items {
		list = append(list, items[i].Event)
	}
	return list
}

// DecodeRequest reads the body of a request that was sent to path.
func DecodeRequest(api API, path string, body []byte) (*Request, error) {
	root, err := parse(string(body))
	if err != nil {
		return nil, fmt.Errorf("%s request: %w", api, err)
	}
	r, err := decodeRequest(api, fields(root))
	if err != nil {
		return nil, fmt.Errorf("%s request: %w", api, err)
	}
	r.Model = cmp.Or(r.Model, pathModel(path))
	r.Stream = r.Stream || strings.HasSuffix(cleanPath(path), ":streamGenerateContent")
	return r, nil
}

var errNoMessages = errors.New("no list of messages")

func decodeRequest(api API, body object) (*Request, error) {
	r := &Request{API: api, Model: body.str("model"), Stream: body.get("stream").Bool(), Choices: max(1, body.int("n"))}
	r.Params = body.pick("temperature", "top_p", "top_k", "seed", "max_tokens", "max_completion_tokens",
		"max_output_tokens", "reasoning", "reasoning_effort", "thinking")
	var t transcript
	switch {
	case api == Chat && body.get("messages").IsArray():
		chatRequest(r, &t, body)
	case api == Responses && body.has("input", "previous_response_id", "conversation", "prompt"):
		responsesRequest(r, &t, body)
	case api == Anthropic && body.get("messages").IsArray():
		anthropicRequest(r, &t, body)
	case api == Gemini && body.has("contents"):
		geminiRequest(r, &t, body)
	default:
		return nil, errNoMessages
	}
	t.end()
	r.Items = t.items
	return r, nil
}

// tool reads the declaration of a function, which differs between the APIs
// only in what its schema is called.
func tool(o object) trace.Tool {
	return trace.Tool{
		Name:        o.str("name", "type"),
		Description: o.str("description"),
		Parameters:  raw(o.get("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")),
	}
}
