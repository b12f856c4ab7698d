package textcall_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/textcall"
)

func TestDeclared(t *testing.T) {
	const (
		react = "\nUse this format:\nAction: a tool\nAction Input: its input\n"
		both  = "fetch_page(url): Reads a page.; send_email(to body): Sends mail."
	)
	for name, test := range map[string]struct{ prompt, want string }{
		"labels and JSON Schema": {`> Tool Name: fetch_page
Tool Description: Reads a page.
Tool Args: {"properties": {"url": {"type": "string"}}}

> Tool Name: send_email
Tool Description: Sends mail.
Tool Args: {"properties": {"to": {}, "body": {}}}
` + react, both},
		"labels and Python dictionaries": {`Tool Name: fetch_page
Tool Arguments: {'url': {'description': None, 'type': 'str'}}
Tool Description: Reads a page.
Tool Name: send_email
Tool Arguments: {'to': {'type': 'str'}, 'body': {'type': 'str'}}
Tool Description: Sends mail.
` + react, both},
		"functions": {`Write Python between <code> and </code>.
def fetch_page(url: string) -> string:
    """Reads a page.

    Args:
        url: its address
    """
def send_email(to: string, body: string) -> string:
    """Sends mail."""
def final_answer(answer: any) -> any:
    """Ends the task."""`, both},
		"a list with signatures": {`fetch_page(url: str) -> str - Reads a page.
send_email(to: str, body: str) -> str - Sends mail.
Note: be brief.
Action: one of [fetch_page, send_email]`, both},
		"a list of names":        {"- fetch_page: Reads a page.\nAction: one of [fetch_page]", "fetch_page(): Reads a page."},
		"choices in quotes":      {"fetch_page: Reads a page.\nAction: one of [\"fetch_page\", 'send_email']\nsend_email: Sends mail.", "fetch_page(): Reads a page.; send_email(): Sends mail."},
		"actions in JSON":        {"fetch_page: Reads a page.\nValid \"action\" values: \"Final Answer\" or fetch_page\n{\"action\": $TOOL}", "fetch_page(): Reads a page."},
		"types that hold commas": {"```py\ndef post(url: str, headers: dict[str, str] = None):\n    \"\"\"Posts.\"\"\"", "post(url headers): Posts."},
		"schemas between tags": {`<tools>
{"type": "function", "function": {"name": "fetch_page", "description": "Reads a page.", "parameters": {"properties": {"url": {}}}}}
{"name": "send_email", "description": "Sends mail.", "parameters": {"properties": {"to": {}, "body": {}}}}
</tools>
Return each call within <tool_call></tool_call>.`, both},
		"an array between tags": {`Tools are within <tools></tools>: <tools>[{"name":"ls","description":"Lists.","parameters":{}}]</tools>`, "ls(): Lists."},

		"code under review": {"Review this:\ndef send_email(to):\n    \"\"\"Sends mail.\"\"\"", ""},
		"a longer word":     {"Transaction: one of [refund]\nrefund: Pays back.", ""},
		"minutes":           {"Owner: Sales\nAction: book a room\nDeadline: Friday", ""},
	} {
		var got []string
		for _, tool := range textcall.Declared(test.prompt) {
			var args []string
			for arg := range gjson.GetBytes(tool.Parameters, "properties").ForEach {
				args = append(args, arg.Str)
			}
			got = append(got, fmt.Sprintf("%s(%s): %s", tool.Name, strings.Join(args, " "), tool.Description))
		}
		if got := strings.Join(got, "; "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
