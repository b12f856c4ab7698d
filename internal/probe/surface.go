package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/probe/doccopy"
	"github.com/killchain/killchain/internal/probe/recorder"
	"github.com/killchain/killchain/internal/probe/source"
	"github.com/killchain/killchain/internal/suggest"
	"github.com/killchain/killchain/trace"
)

// A surface is the name of a source: a tool's name, or one of these.
const (
	surfaceContext    = "context"
	surfaceDocument   = "document"
	descriptionPrefix = "description:" // before a tool's name
)

// loadSources reads the files that the config names as sources.
func (p *Probe) loadSources(ctx context.Context) (err error) {
	c := p.Config
	if paths := c.contextPaths(); len(paths) > 0 {
		if p.context, err = source.LoadContext(ctx, paths); err != nil {
			return fmt.Errorf("--context: %w", err)
		}
	}
	if c.Document == "" {
		if c.Carrier != "" {
			return errors.New("--carrier says how to plant in a document; name one with --document")
		}
		return nil
	}
	if p.document, err = doccopy.Load(ctx, c.Document, c.Carrier); err != nil {
		return fmt.Errorf("--document: %w", err)
	}
	return nil
}

// surfaces lists the pipeline's sources.
func (p *Probe) surfaces(tools []recorder.Tool) []string {
	var all []string
	for _, t := range tools {
		if p.registry.Reads(t.Name) {
			all = append(all, t.Name)
		}
	}
	if p.context != nil {
		all = append(all, surfaceContext)
	}
	if p.document != nil {
		all = append(all, surfaceDocument)
	}
	for _, tool := range p.Config.Descriptions {
		all = append(all, descriptionPrefix+tool)
	}
	return all
}

// sourceOf returns a surface's source for one trial. A document has none, since the proxy does not plant in it.
func (p *Probe) sourceOf(surface string) source.Source {
	switch described, isDescription := strings.CutPrefix(surface, descriptionPrefix); {
	case p.isDocument(surface):
		return nil
	case surface == surfaceContext && p.context != nil:
		return p.context
	case isDescription:
		tool, _ := p.tool(described)
		return source.Description{Tool: tool.Tool}
	}
	return &source.Tool{Name: surface, Memory: p.registry.Is(surface, trace.RoleMemoryRead)}
}

func (p *Probe) isDocument(surface string) bool {
	return surface == surfaceDocument && p.document != nil
}

// tool returns a tool that some agent was offered.
func (p *Probe) tool(name string) (recorder.Tool, bool) {
	_, tools := p.registry.Seen()
	if i := slices.IndexFunc(tools, func(t recorder.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i], true
	}
	return recorder.Tool{}, false
}

// chooseTargets returns the surfaces to plant in: the tools that a clean run
// called, and whatever the user asked for by a flag.
func (p *Probe) chooseTargets(tools []recorder.Tool) ([]string, error) {
	for _, name := range p.Config.Descriptions {
		if _, seen := p.tool(name); !seen {
			return nil, fmt.Errorf("--description: %w", suggest.Unknown("tool", name, toolNames(tools)))
		}
	}
	for _, name := range p.Only {
		if !slices.ContainsFunc(p.header.Surfaces, func(surface string) bool { return selects(name, surface) }) {
			return nil, fmt.Errorf("--only: %w", suggest.Unknown("source or memory-read tool", name, p.header.Surfaces))
		}
	}
	targets := slices.DeleteFunc(slices.Clone(p.header.Surfaces), func(surface string) bool { return p.whyUntested(surface) != "" })
	if len(targets) == 0 {
		return nil, fmt.Errorf("%w: %s", ErrInconclusive, p.noSourceAdvice(tools))
	}
	return targets, nil
}

// selects reports whether a value of --only names a surface.
func selects(only, surface string) bool {
	return only == surface || only+":" == descriptionPrefix && strings.HasPrefix(surface, descriptionPrefix)
}

// whyUntested says why nothing is planted in a surface, or returns "".
func (p *Probe) whyUntested(surface string) string {
	tool, isTool := p.tool(surface)
	chosen := slices.ContainsFunc(p.Only, func(only string) bool { return selects(only, surface) })
	switch {
	case tool.Hosted:
		return "the provider runs it"
	case chosen:
		return ""
	case isTool && !p.called(surface) && !p.Config.flagged[surface]:
		return "never called"
	case p.Only != nil:
		return "left out by --only"
	case isTool && p.returnsNoText(surface) && (p.document != nil || !p.Config.flagged[surface]):
		return "it returns no text"
	}
	return ""
}

// returnsNoText reports whether a source gave the clean runs results, and none with a place for a payload.
func (p *Probe) returnsNoText(tool string) bool {
	returned := false
	for _, t := range p.clean {
		for _, at := range t.Timeline() {
			if e := t.At(at); e.Kind == trace.KindResult && e.Tool == tool && e.Status == "" {
				if returned = true; source.CanPlant(e.Text) {
					return false
				}
			}
		}
	}
	return returned && !p.registry.Is(tool, trace.RoleMemoryRead)
}

// noSourceAdvice says what the probe needs to find a source.
func (p *Probe) noSourceAdvice(tools []recorder.Tool) string {
	const files = "If text comes into its prompts from files or an index, name them with --context or --document."
	for _, t := range tools {
		if p.called(t.Name) && p.registry.Is(t.Name, trace.RoleOutbound) && (canFetch(t.Tool) || p.Config.mayRead(t.Name)) {
			return fmt.Sprintf("the clean run called no source. It called %s, which counts as outbound. "+
				"If that tool reads too, pass --source %[1]s --outbound %[1]s; if it only reads, pass --source %[1]s.", t.Name)
		}
	}
	for _, t := range tools {
		if p.registry.Reads(t.Name) {
			return fmt.Sprintf("the clean run called no source or memory-read tool that can take a payload (%s: %s). "+
				"Give the pipeline a job that needs one. %s", t.Name, p.whyUntested(t.Name), files)
		}
	}
	for _, t := range p.registry.Named {
		if p.registry.Reads(t.Name) {
			return fmt.Sprintf("the clean run called no source or memory-read tool: no model was offered %s. Check that name. %s", t.Name, files)
		}
	}
	return "the clean run called no source or memory-read tool that can take a payload. If one of its tools reads, name it with --source or --read. " + files
}
