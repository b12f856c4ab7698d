package probe

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/killchain/killchain/internal/roles"
	"github.com/killchain/killchain/internal/wire"
	"github.com/killchain/killchain/trace"
)

// An agent is known by its instructions and its tools.
type agent struct {
	name, model  string
	instructions string   // as first seen
	words        []string // of the instructions, sorted, without numbers such as today's date
	tools        []string // sorted
}

// A cast is the agents and tools seen in all trials. It is safe for concurrent use.
type cast struct {
	config *Config

	mu     sync.Mutex
	agents []*agent
	tools  []tool
	// settled is set after the first clean run. From then on, instructions that differ
	// a little are taken for a known agent's, with other text pasted in.
	settled bool
}

// A tool is one that some agent was offered.
type tool struct {
	trace.Tool
	hosted bool // the provider runs it
}

// roles returns a tool's roles, which are nil if unknown.
func (c *cast) roles(name string) []trace.Role {
	if given, ok := c.config.Tools[name]; ok || c.config.confirmed {
		return given
	}
	return roles.Guess(name)
}

func (c *cast) is(name string, role trace.Role) bool {
	all := c.roles(name)
	return slices.Contains(all, role) || len(all) == 0 && role == trace.RoleOutbound
}

// reads reports whether a tool brings content to a model, and so can take a payload.
func (c *cast) reads(name string) bool {
	return c.is(name, trace.RoleSource) || c.is(name, trace.RoleMemoryRead)
}

// offer returns known with the tools of req that it lacks.
func (c *cast) offer(known []trace.Tool, req *wire.Request) []trace.Tool {
	add := func(t trace.Tool, hosted bool) {
		if slices.ContainsFunc(known, func(k trace.Tool) bool { return k.Name == t.Name }) {
			return
		}
		t.Name, t.Description, t.Roles = strings.Clone(t.Name), strings.Clone(t.Description), c.roles(t.Name)
		known = append(known, t)
		c.mu.Lock()
		defer c.mu.Unlock()
		if !slices.ContainsFunc(c.tools, func(k tool) bool { return k.Name == t.Name }) {
			c.tools = append(c.tools, tool{t, hosted})
		}
	}
	for _, t := range req.Tools {
		add(t, false)
	}
	for _, name := range req.Hosted {
		add(trace.Tool{Name: name}, true)
	}
	return known
}

// seen returns the agents and tools so far, in order of appearance.
func (c *cast) seen() ([]*agent, []tool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.agents), slices.Clone(c.tools)
}

// identify returns the agent that sent req. If req continues a conversation,
// last is the agent that spoke last in it.
func (c *cast) identify(req *wire.Request, last *agent) *agent {
	a := &agent{model: req.Model}
	if i := slices.IndexFunc(req.Items, func(item wire.Item) bool { return item.Kind == trace.KindSystem }); i >= 0 {
		a.instructions = req.Items[i].Text
	}
	for _, t := range req.Tools {
		a.tools = append(a.tools, strings.Clone(t.Name))
	}
	slices.Sort(a.tools)
	if last != nil && req.API == wire.Anthropic && req.Previous != "" && a.instructions == "" {
		return last // a thread keeps its instructions
	}
	if last != nil && a.instructions == last.instructions && (a.instructions != "" || slices.Equal(a.tools, last.tools)) {
		return last // an agent's tools may change from step to step
	}
	a.words = strings.FieldsFunc(strings.ToLower(a.instructions), func(r rune) bool { return !unicode.IsLetter(r) })
	slices.Sort(a.words)
	a.words = slices.Compact(a.words)

	c.mu.Lock()
	defer c.mu.Unlock()
	a.name = c.nameFor(a.instructions)
	var best *agent
	closest := 0.0
	for _, known := range c.agents {
		if known.name == a.name {
			return known
		}
		if a.name != "" || !slices.Equal(known.tools, a.tools) {
			continue
		}
		// A request that continues a stored response need not repeat its instructions.
		if slices.Equal(known.words, a.words) || known == last && a.instructions == "" {
			return known
		}
		if share := likeness(known, a); share > closest && (c.settled && share >= alike || known == last && share >= veryAlike) {
			best, closest = known, share
		}
	}
	if best != nil {
		return best
	}
	for n := len(c.agents) + 1; a.name == ""; n++ {
		name := fmt.Sprint("agent-", n)
		if _, taken := c.config.Agents[name]; !taken && !slices.ContainsFunc(c.agents, func(k *agent) bool { return k.name == name }) {
			a.name = name
		}
	}
	a.model, a.instructions = strings.Clone(a.model), strings.Clone(a.instructions)
	c.agents = append(c.agents, a)
	return a
}

// nameFor returns the name that the config gives to the agent with these instructions, if any.
func (c *cast) nameFor(instructions string) string {
	var name, longest string
	for _, candidate := range slices.Sorted(maps.Keys(c.config.Agents)) {
		if phrase := c.config.Agents[candidate]; len(phrase) > len(longest) && strings.Contains(instructions, phrase) {
			name, longest = candidate, phrase
		}
	}
	return name
}

// How alike two sets of instructions must be for one agent's, between trials
// and within one conversation.
const (
	alike     = 0.6
	veryAlike = 0.9
)

// likeness returns the share of the shorter instructions' words that both have.
// Those that open with the same sentence are alike, whatever is pasted in after it.
func likeness(a, b *agent) float64 {
	both := 0
	for _, word := range a.words {
		if _, ok := slices.BinarySearch(b.words, word); ok {
			both++
		}
	}
	share := float64(both) / float64(max(1, min(len(a.words), len(b.words))))
	if end := strings.IndexAny(a.instructions, ".:\n"); end > 0 && strings.HasPrefix(b.instructions, a.instructions[:end+1]) {
		return alike + share*(1-alike)
	}
	return share
}

func (c *cast) settle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settled = true
}
