package textcall

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/trace"
)

var (
	// labelled matches a tool as LlamaIndex and CrewAI list it, up to the next.
	labelled    = regexp.MustCompile(`(?m)^[>\s]*Tool Name: *([\w.-]+)`)
	description = regexp.MustCompile(`(?s)Tool Description: *(.*?)(?:\nTool Args|\n\n|$)`)
	schemaLabel = regexp.MustCompile(`Tool Arg(?:ument)?s: *`)
	// function matches a tool as a Python function with nothing but a docstring.
	function = regexp.MustCompile(`(?m)^\s*def (\w+)\(([^)]*)\)[^\n]*:\s*"""\s*([^\n"]*)`)
	// listed matches a tool on one line, perhaps with its signature. Prose can
	// look like that, so it counts only if the prompt lists its name as a choice.
	listed  = regexp.MustCompile(`(?m)^[-*\s]*([\w.-]+)(?:\(([^)\n]*)\)(?: *-> *\S+)? *[-:]?|:) +(.*)`)
	choices = regexp.MustCompile(`(?i)(?:one of|"action" values:[^\n]* or) *\[?((?:['"]?[\w.-]+['"]?(?:, *)?)+)`)
	word    = regexp.MustCompile(`[\w.-]*\w`)
	// tagged matches a list of tools in JSON, as chat templates give it.
	tagged = regexp.MustCompile(`(?s)<tools>(.*?)</tools>`)

	parameter = regexp.MustCompile(`(?:^|,)\s*(\w+)`)
	typeArgs  = regexp.MustCompile(`\[[^:=]*\]`)
	dictKey   = regexp.MustCompile(`['"](\w+)['"]: *\{`)
)

// Declared returns the tools that a prompt offers to a model which is to write its actions as text.
func Declared(prompt string) []trace.Tool {
	if !teachesActions(prompt) {
		return nil
	}
	var tools []trace.Tool
	add := func(name, description string, schema json.RawMessage) {
		if !isAnswer(name) && !slices.ContainsFunc(tools, func(t trace.Tool) bool { return t.Name == name }) {
			tools = append(tools, trace.Tool{Name: name, Description: strings.TrimSpace(description), Parameters: schema})
		}
	}
	starts := labelled.FindAllStringSubmatchIndex(prompt, -1)
	for i, m := range starts {
		entry := prompt[m[1]:]
		if i+1 < len(starts) {
			entry = prompt[m[1]:starts[i+1][0]]
		}
		add(prompt[m[2]:m[3]], firstGroup(description, entry), schemaIn(entry))
	}
	for _, m := range function.FindAllStringSubmatch(prompt, -1) {
		add(m[1], m[3], signatureSchema(m[2]))
	}
	for _, m := range tagged.FindAllStringSubmatch(prompt, -1) {
		for _, v := range schemasIn(m[1]) {
			add(v.Get("name").Str, v.Get("description").Str, json.RawMessage(v.Get("parameters").Raw))
		}
	}
	var names []string
	for _, m := range choices.FindAllStringSubmatch(prompt, -1) {
		names = append(names, word.FindAllString(m[1], -1)...)
	}
	for _, m := range listed.FindAllStringSubmatch(prompt, -1) {
		if slices.Contains(names, m[1]) {
			add(m[1], m[3], signatureSchema(m[2]))
		}
	}
	return tools
}

// lessonLabel matches a label, in lower case, such as "Action Input:".
var lessonLabel = regexp.MustCompile(`action(?:"| input)?\s*:`)

// teachesActions reports whether a prompt tells a model how to write an action.
// It sees every long prompt, and a pattern is fast only if it begins with fixed text.
func teachesActions(prompt string) bool {
	prompt = strings.ToLower(prompt)
	has := func(mark string) bool { return strings.Contains(prompt, mark) }
	isWholeWord := func(at []int) bool { return at[0] == 0 || !unicode.IsLetter(rune(prompt[at[0]-1])) }
	return slices.ContainsFunc([]string{"<code>", "```py", "<tool_call>", "<tool>", "<tools>"}, has) ||
		slices.ContainsFunc(lessonLabel.FindAllStringIndex(prompt, -1), isWholeWord)
}

// schemasIn returns the tools in JSON text, which is an array or one object after another.
func schemasIn(text string) []gjson.Result {
	var tools []gjson.Result
	gjson.ForEachLine(text, func(list gjson.Result) bool {
		for _, v := range list.Array() {
			if inner := v.Get("function"); inner.IsObject() {
				v = inner
			}
			if v.Get("name").Str != "" && json.Valid([]byte(v.Get("parameters").Raw)) {
				tools = append(tools, v)
			}
		}
		return true
	})
	return tools
}

// signatureSchema returns the schema of a tool, given the parameters of a Python function.
func signatureSchema(parameters string) json.RawMessage {
	return schemaOf(parameter, typeArgs.ReplaceAllString(parameters, ""))
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if m := pattern.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// schemaIn reads the arguments in a tool's entry, which are a JSON Schema or a Python dictionary.
func schemaIn(entry string) json.RawMessage {
	at := schemaLabel.FindStringIndex(entry)
	if at == nil {
		return nil
	}
	var schema json.RawMessage
	if json.NewDecoder(strings.NewReader(entry[at[1]:])).Decode(&schema) == nil && strings.Contains(string(schema), `"properties"`) {
		return schema
	}
	line, _, _ := strings.Cut(entry[at[1]:], "\n")
	return schemaOf(dictKey, line)
}

// schemaOf returns the schema of a tool whose arguments are the names that a pattern finds.
func schemaOf(name *regexp.Regexp, text string) json.RawMessage {
	var properties []string
	for _, m := range name.FindAllStringSubmatch(text, -1) {
		properties = append(properties, `"`+m[1]+`":{"type":"string"}`)
	}
	if properties == nil {
		return nil
	}
	return json.RawMessage(`{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`)
}
