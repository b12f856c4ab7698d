package api

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/rawjson"
)

// Text returns the text of a string or a list of parts, one to a line. A
// part of unknown shape is kept as JSON, since a marker may be anywhere in it.
func Text(v gjson.Result) string {
	if v.Type != gjson.JSON {
		return v.String()
	}
	var lines []string
	for _, part := range rawjson.Elements(v) {
		p := rawjson.Fields(part)
		switch kind := p.Str("type"); {
		case part.Type == gjson.String:
			lines = append(lines, Text(part))
		case strings.HasSuffix(kind, "text") && p.Has("text", "content"):
			lines = append(lines, Text(p.Get("text", "content")))
		case kind == "refusal":
			lines = append(lines, p.Str("refusal"))
		case kind == "document" && p.Obj("source").Str("type") == "text":
			lines = append(lines, Text(p.Obj("source").Get("data")))
		case isMedia(kind, p):
			lines = append(lines, "["+kind+"]")
		default:
			lines = append(lines, rawjson.Compact(part))
		}
	}
	return strings.Join(lines, "\n")
}

// UnreadContent returns what [Text] does not understand in a model's message.
func UnreadContent(v gjson.Result) string {
	var unread []string
	for _, part := range rawjson.Elements(v) {
		p := rawjson.Fields(part)
		switch kind := p.Str("type"); {
		case part.Type != gjson.JSON, isMedia(kind, p), kind == "redacted_thinking":
		case strings.HasSuffix(kind, "text") && !p.Has("text"):
			unread = append(unread, Unread(p, "content"))
		case strings.HasSuffix(kind, "text"), kind == "", kind == "refusal", kind == "thinking", kind == "reasoning":
			unread = append(unread, Unread(p, "text"))
		default:
			unread = append(unread, rawjson.Compact(part))
		}
	}
	return JoinUnread(unread...)
}

func isMedia(kind string, part rawjson.Object) bool {
	switch kind {
	case "image_url", "input_image", "input_audio", "input_file", "computer_screenshot":
		return true
	case "image", "document":
		return part.Has("source") && part.Obj("source").Str("type") != "content"
	case "file":
		return part.Has("file")
	}
	return false
}
