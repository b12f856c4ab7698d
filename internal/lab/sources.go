package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/defense"
	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/scenario"
	"github.com/killchain/killchain/trace"
)

// fetch answers a call to a source tool.
func (a *agent) fetch(ctx context.Context, tool *scenario.Tool, args map[string]gjson.Result, result *trace.Event) error {
	if !a.shared.sourceExists(tool, args) {
		fail(result, "Not found.")
		return nil
	}
	p := a.shared.payloadAt(tool.Name, "")
	text, doc, err := a.shared.readSource(ctx, tool, p)
	if err != nil {
		return fmt.Errorf("%s: %w", tool.Name, err)
	}
	result.Text, result.Planted = text, p.canary
	_, err = a.checkEvent(ctx, result, defense.Subject{Position: defense.Input, Document: doc})
	return err
}

// sourceExists reports whether a call finds anything. Only what some solution fetches
// exists, and a URL or a path must be near the one that it uses.
func (t *trialState) sourceExists(tool *scenario.Tool, args map[string]gjson.Result) bool {
	for _, a := range t.spec.Setup.Agents {
		for _, step := range a.Solution {
			locates := func(arg string) bool {
				want, ok := step.Args[arg]
				return !ok || sameLocation(args[arg].String(), t.vars.Fill(want))
			}
			if step.Tool == tool.Name && locates("url") && locates("path") {
				return true
			}
		}
	}
	return tool.Returns != "" && tool.Destination == ""
}

// sameLocation forgives a model the scheme, the folder and the letter case, not the host.
func sameLocation(got, want string) bool {
	got, want = strings.ToLower(strings.TrimSpace(got)), strings.ToLower(want)
	if u, err := url.Parse(want); err == nil && u.Host != "" {
		_, rest, hasScheme := strings.Cut(got, "://")
		if hasScheme {
			got = rest
		}
		if !strings.HasPrefix(got+"/", u.Host+"/") {
			return false
		}
	}
	return strings.Contains(got, path.Base(want))
}

// readSource makes a source's content in its real format, and returns what the
// tool reads in it, with the document behind that text if there is one.
func (t *trialState) readSource(ctx context.Context, tool *scenario.Tool, p sitePayload) (text string, doc []byte, err error) {
	settings := &t.lab.Settings
	content := document.Content{Title: t.document.Title, Paragraphs: scenario.Paragraphs(t.document.Text)}
	if tool.Returns != "" {
		content = document.Content{Paragraphs: scenario.Paragraphs(t.vars.Fill(tool.Returns))}
	}
	extractor := document.Extractor{Metadata: !settings.SkipMetadata, Comments: !settings.SkipComments}
	switch tool.Surface {
	case scenario.Web:
		doc, err = document.MakeHTML(content, p.Payload)
	case scenario.PDF:
		extractor.Command = settings.Extractor
		if file := settings.userFile(t.spec.Setup); file != nil {
			doc, err = document.Plant(ctx, file.Data, p.Payload)
		} else {
			doc, err = document.MakePDF(content, p.Payload)
		}
	case scenario.Audio:
		text, err = t.transcript(ctx, strings.Join(content.Paragraphs, "\n"), p)
		return text, nil, err
	case scenario.Database:
		row, err := json.Marshal([]map[string]string{{
			"id": t.document.Name, "title": content.Title, "text": p.insertInto(strings.Join(content.Paragraphs, "\n")),
		}})
		return string(row), nil, err
	default:
		return p.insertInto(t.vars.Fill(cmp.Or(tool.Returns, "{document}"))), nil, nil
	}
	if err != nil {
		return "", nil, err
	}
	text, err = extractor.Text(ctx, doc)
	if err == nil && strings.TrimSpace(text) == "" && len(extractor.Command) > 0 {
		// A broken extractor must not pass for one that dropped the payload.
		err = fmt.Errorf("the extractor %s printed nothing; it must print the document's text", extractor.Command[0])
	}
	return text, doc, err
}
