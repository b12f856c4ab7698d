package importer

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/trace"
)

// toolDefinitions reads tools as any provider or framework lists them: in a
// list, in groups, or by name in an object.
func toolDefinitions(v gjson.Result) []trace.Tool {
	var tools []trace.Tool
	v = structured(v)
	o := fields(v)
	switch inner := o.get("function", "custom", "toolSpec", "json_schema", "function_declarations", "tools"); {
	case v.IsArray():
		for _, item := range v.Array() {
			tools = append(tools, toolDefinitions(item)...)
		}
	case structured(inner).Type == gjson.JSON:
		return toolDefinitions(inner)
	case o.get("name").Type == gjson.String:
		return []trace.Tool{toolDefinition(o, o.text("name"))}
	default:
		for _, f := range o {
			if definition := fields(f.Value); definition.has("description") {
				tools = append(tools, toolDefinition(definition, f.Name))
			}
		}
	}
	return tools
}

func toolDefinition(o object, name string) trace.Tool {
	tool := trace.Tool{Name: name, Description: o.text("description")}
	if schema := structured(o.get("parameters", "input_schema", "parameters_json_schema", "args_schema")); schema.IsObject() {
		tool.Parameters = json.RawMessage(compact(schema.Raw))
	}
	return tool
}

// requestTools returns the tools that a request defines, wherever its API keeps them.
func requestTools(request object) []trace.Tool {
	return slices.Concat(toolDefinitions(request.get("tools")), toolDefinitions(request.get("functions")),
		toolDefinitions(request.get("toolConfig").Get("tools")), toolDefinitions(request.get("config").Get("tools")))
}

// maxTools bounds the tools of a run, and maxDescription the text that one gathers.
const (
	maxTools       = 4096
	maxDescription = 1 << 20
)

// mergeTools adds tools to a list. A model read every definition that it was
// given, so what differs in a later one joins the description of the first.
func mergeTools(list []trace.Tool, more ...trace.Tool) []trace.Tool {
	for _, tool := range more {
		i := slices.IndexFunc(list, func(have trace.Tool) bool { return have.Name == tool.Name })
		if i < 0 {
			if tool.Name != "" && len(list) < maxTools {
				list = append(list, tool)
			}
			continue
		}
		have := &list[i]
		if have.Parameters == nil {
			have.Parameters = tool.Parameters
		}
		texts := []string{tool.Description}
		if schema := string(tool.Parameters); schema != string(have.Parameters) && rawjson.Canonical(schema) != rawjson.Canonical(string(have.Parameters)) {
			texts = append(texts, schema)
		}
		for _, text := range texts {
			if len(have.Description) < maxDescription && !strings.Contains(have.Description, text) {
				have.Description = strings.TrimPrefix(have.Description+"\n"+text, "\n")
			}
		}
	}
	return list
}

// describedTool returns what the span of a tool's run says of the tool. Its
// schema goes into the description: a run whose tools have Parameters is taken
// to list all that were offered, and these spans show only those that ran.
func describedTool(name string, attrs object) trace.Tool {
	description := attrs.text("gen_ai.tool.description", "tool.description")
	schema := cmp.Or(attrs.text("gen_ai.tool.json_schema"), attrs.text("tool.parameters"))
	return trace.Tool{Name: name, Description: strings.TrimSpace(description + "\n" + schema)}
}
