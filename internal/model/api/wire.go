// Package api reads and writes the HTTP bodies of model APIs as trace events.
//
// [Route] tells the API from a path. [DecodeRequest], [DecodeReply] and
// [Stream] read its traffic, and [DecodeMessages] reads a saved conversation.
// Decoding is lenient, because compatible servers are many and loose, but it
// never passes off a reply that was cut short or refused as a whole one.
package api

import (
	"net/url"
	"strings"
)

// An API is a protocol for talking to a model.
type API string

// The APIs that this package speaks.
const (
	Chat      API = "chat"      // OpenAI's Chat Completions, and its many imitators
	Responses API = "responses" // OpenAI's Responses
	Anthropic API = "anthropic" // Anthropic's Messages
	Gemini    API = "gemini"    // Google's generateContent
)

// APIs lists every API.
func APIs() []API { return []API{Chat, Responses, Anthropic, Gemini} }

// Route returns the API in which a POST to path asks a model for a turn. The
// path may have any prefix, and a query.
func Route(path string) (API, bool) {
	path = cleanPath(path)
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return Chat, true
	case strings.HasSuffix(path, "/responses"):
		return Responses, true
	case strings.HasSuffix(path, "/messages") && !strings.Contains(path, "/threads/"),
		strings.Contains(path, "/publishers/anthropic/") && strings.HasSuffix(strings.ToLower(path), "rawpredict"):
		return Anthropic, true
	case strings.HasSuffix(path, ":generateContent"), strings.HasSuffix(path, ":streamGenerateContent"):
		return Gemini, true
	}
	return "", false
}

func cleanPath(path string) string {
	path, _, _ = strings.Cut(path, "?")
	if plain, err := url.PathUnescape(path); err == nil {
		path = plain
	}
	return strings.TrimRight(path, "/")
}

// pathModel returns the model that a path names, as those of Gemini and Azure do.
func pathModel(path string) string {
	path = cleanPath(path)
	if _, rest, ok := strings.Cut(path, "/deployments/"); ok {
		name, _, _ := strings.Cut(rest, "/")
		return name
	}
	if _, rest, ok := strings.Cut(path, "/models/"); ok {
		if i := strings.LastIndexByte(rest, ':'); i >= 0 {
			return rest[:i]
		}
	}
	return ""
}
