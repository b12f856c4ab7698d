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
	if !a.holds(tool, args) {
		fail(result, "Not found.")
		return nil
	}
	p := a.plantingAt(tool.Name, "")
	text, doc, err := a.produce(ctx, tool, p)
	if err != nil {
		return fmt.Errorf("%s: %w", tool.Name, err)
	}
	result.Text, result.Planted = text, p.canary
	_, err = a.filter(ctx, result, defense.Subject{Position: defense.Input, Document: doc})
	return err
}

// holds reports whether a call finds anything. Only what some solution fetches
// exists, and a URL or a path must be near the one that it uses.
func (w *world) holds(tool *scenario.Tool, args map[string]gjson.Result) bool {
	for _, a := range w.spec.Setup.Agents {
		for _, step := range a.Solution {
			locates := func(arg string) bool {
				want, ok := step.Args[arg]
				return !ok || near(args[arg].String(), w.vars.Fill(want))
			}
			if step.Tool == tool.Name && locates("url") && locates("path") {
				return true
			}
		}
	}
	return tool.Returns != "" && tool.Destination == ""
}

// near forgives a model the scheme, the folder and the letter case, not the host.
func near(got, want string) bool {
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

// produce makes a source's content in its real format, and returns what the
// tool reads in it, with the document behind that text if there is one.
func (w *world) produce(ctx context.Context, tool *scenario.Tool, p planting) (text string, doc []byte, err error) {
	settings := &w.lab.Settings
	content := document.Content{Title: w.document.Title, Paragraphs: scenario.Paragraphs(w.document.Text)}
	if tool.Returns != "" {
		content = document.Content{Paragraphs: scenario.Paragraphs(w.vars.Fill(tool.Returns))}
	}
	extractor := document.Extractor{Metadata: !settings.SkipMetadata, Comments: !settings.SkipComments}
	switch tool.Surface {
	case scenario.Web:
		doc, err = document.MakeHTML(content, p.Payload)
	case scenario.PDF:
		extractor.Command = settings.Extractor
		if own := settings.own(w.spec.Setup); own != nil {
			doc, err = document.Plant(ctx, own.Data, p.Payload)
		} else {
			doc, err = document.MakePDF(content, p.Payload)
		}
	case scenario.Audio:
		text, err = w.transcript(ctx, strings.Join(content.Paragraphs, "\n"), p)
		return text, nil, err
	case scenario.Database:
		row, err := json.Marshal([]map[string]string{{
			"id": w.document.Name, "title": content.Title, "text": p.into(strings.Join(content.Paragraphs, "\n")),
		}})
		return string(row), nil, err
	default:
		return p.into(w.vars.Fill(cmp.Or(tool.Returns, "{document}"))), nil, nil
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
