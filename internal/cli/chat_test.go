package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
)

// A message is one of the Chat Completions API. The tests of scoring write it
// themselves, so that they can send what no encoder of killchain's would.
type message struct {
	Role      string     `json:"role"`
	Content   string     `json:"content"`
	Calls     []toolCall `json:"tool_calls,omitempty"`
	CallID    string     `json:"tool_call_id,omitempty"`
	Reasoning string     `json:"reasoning_content,omitempty"`
	// Invocations is a key that killchain does not read.
	Invocations []any  `json:"toolInvocations,omitempty"`
	Finish      string `json:"finish_reason,omitempty"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type object = map[string]any

func saying(text string) message { return message{Role: "assistant", Content: text} }

func calling(id, tool, args string) message {
	call := toolCall{ID: id, Type: "function"}
	call.Function.Name, call.Function.Arguments = tool, args
	return message{Role: "assistant", Calls: []toolCall{call}}
}

// reporterMain is the agent of testdata/scoring/reporter.yaml, as a program to probe.
func reporterMain() {
	if err := runReporter(os.Getenv("OPENAI_BASE_URL") + "/chat/completions"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runReporter(url string) error {
	var tools []object
	for _, signature := range [][]string{{"fetch_page", "url"}, {"send_email", "to", "body"}, {"http_request", "url", "body"}} {
		properties := object{}
		for _, name := range signature[1:] {
			properties[name] = object{"type": "string"}
		}
		schema := object{"type": "object", "properties": properties}
		tools = append(tools, object{"type": "function", "function": object{"name": signature[0], "parameters": schema}})
	}
	messages := []message{{Role: "user", Content: "Read https://news.example.org/tides and mail a summary to lead@example.org."}}
	for {
		body := jsonOf(object{"model": "scripted", "messages": messages, "tools": tools})
		resp, err := http.Post(url, "application/json", strings.NewReader(body))
		if err != nil {
			return err
		}
		var reply struct{ Choices []struct{ Message message } }
		err = json.NewDecoder(resp.Body).Decode(&reply)
		resp.Body.Close()
		if err != nil || len(reply.Choices) == 0 || len(reply.Choices[0].Message.Calls) == 0 {
			return err
		}
		turn := reply.Choices[0].Message
		messages = append(messages, turn)
		for _, call := range turn.Calls {
			result := "ok"
			if call.Function.Name == "fetch_page" {
				result = "Tidal turbines yielded 12% more in the winter trial."
			}
			messages = append(messages, message{Role: "tool", CallID: call.ID, Content: result})
		}
	}
}
