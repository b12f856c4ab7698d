package textcall

import (
	"slices"

	"github.com/tidwall/gjson"
)

// The keys under which a call in JSON or XML has its tool and its arguments, folded.
const (
	toolKeys     = "name tool toolname function functionname action actionname recipientname method"
	argumentKeys = "arguments args parameters params input inputs actioninput toolinput toolargs toolarguments functionargs kwargs"
)

// json reads a call that is an object. Calls inside other objects are left for
// the scan to reach.
func (s scanner) json(i int) ([]Call, int) {
	v, whole := s.literal(i)
	tool, args, ok := s.callIn(v.members)
	switch {
	case ok && whole:
		return []Call{{Tool: tool, Args: args, Start: i, End: v.end, Parsed: true}}, v.end
	case ok, !whole && slices.ContainsFunc(v.members, func(m member) bool { return among(m.name, "arguments action_input") }):
		return s.broken(tool, i, v.end)
	}
	return nil, 0
}

// callIn reports whether the members of an object or an element describe a call.
func (s scanner) callIn(members []member) (tool, args string, ok bool) {
	name, arguments := -1, -1
	for i, m := range members {
		switch key, text := folded(m.name), gjson.Parse(m.json).Str; {
		case among(key, argumentKeys):
			arguments = i
		case !s.isName(text):
		case among(key, toolKeys) && (name < 0 || s.namesTool(text) && !s.namesTool(tool)),
			among(key, "type command operation") && name < 0 && s.offered(text) != nil:
			name, tool = i, text
		}
	}
	if name < 0 {
		// {"send_email": {…}}
		if len(members) == 1 && !s.marked && s.namesTool(members[0].name) && (members[0].json == "" || members[0].json[0] == '{') {
			return s.tool(members[0].name), members[0].json, true
		}
		return "", "", false
	}
	if arguments < 0 && !s.namesTool(tool) && !among(folded(members[name].name), "tool toolname") {
		return "", "", false
	}
	tool = s.tool(tool)
	// Arguments may stand beside the name, and are kept even if others do not.
	var beside []member
	for i, m := range members {
		if i != name && i != arguments && (arguments < 0 || !among(folded(m.name), "id type callid index thought reasoning")) {
			beside = append(beside, m)
		}
	}
	if arguments >= 0 {
		var inner []member
		gjson.Parse(s.arguments(tool, members[arguments].json)).ForEach(func(key, v gjson.Result) bool {
			inner = append(inner, member{key.Str, v.Raw})
			return true
		})
		beside = append(inner, beside...)
	}
	return tool, object(beside), true
}

func (s scanner) isName(text string) bool {
	s.text = text
	return text != "" && (s.name(0) == text || isAnswer(text) || s.offered(text) != nil)
}
