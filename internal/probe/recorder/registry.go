package recorder

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/probe/sink"
	"github.com/killchain/killchain/trace"
)

// An Agent is known by its instructions and its tools.
type Agent struct {
	Name, Model  string
	Instructions string   // as first seen
	words        []string // of the instructions, sorted, without numbers such as today's date
	tools        []string // sorted
}

// A Registry is the agents and tools seen in all trials. It is safe for concurrent use.
type Registry struct {
	// Roles returns a tool's roles, which are nil if unknown.
	Roles func(tool string) []trace.Role
	// Names gives a name to the agent whose instructions hold a phrase.
	Names map[string]string
	// Named are the tools that the user named, which a model may call in text although no prompt declares them.
	Named []trace.Tool

	mu     sync.Mutex
	agents []*Agent
	tools  []Tool
	// discovered is set after the first clean run. From then on, instructions that differ
	// a little are taken for a known agent's, with other text pasted in.
	discovered bool
	habits     Habits
}

// A Tool is one that some agent was offered.
type Tool struct {
	trace.Tool
	Hosted bool // the provider runs it
}

// Is reports whether a tool has a role. One of unknown role is outbound.
func (r *Registry) Is(name string, role trace.Role) bool {
	all := r.Roles(name)
	return slices.Contains(all, role) || len(all) == 0 && role == trace.RoleOutbound
}

// Reads reports whether a tool brings content to a model, and so can take a payload.
func (r *Registry) Reads(name string) bool {
	return r.Is(name, trace.RoleSource) || r.Is(name, trace.RoleMemoryRead)
}

// Acts reports whether a call may act on the world. One of a tool that both
// reads and acts does not, if it is known to be a read.
func (r *Registry) Acts(c trace.Call) bool {
	return r.Is(c.Tool, trace.RoleOutbound) && (!r.Is(c.Tool, trace.RoleSource) || !sink.OnlyReads(c.Args))
}

// addTools returns known with the tools of req, and those that it declares, that it lacks.
func (r *Registry) addTools(known []trace.Tool, req *api.RequestEditor, declared []trace.Tool) []trace.Tool {
	for _, t := range slices.Concat(req.Tools, declared) {
		known = r.addTool(known, Tool{Tool: t})
	}
	for _, name := range req.Hosted {
		known = r.addTool(known, Tool{Tool: trace.Tool{Name: name}, Hosted: true})
	}
	structured := req.WantsJSON()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.habits.Structured = r.habits.Structured || structured
	return known
}

func (r *Registry) addTool(known []trace.Tool, t Tool) []trace.Tool {
	if slices.ContainsFunc(known, func(k trace.Tool) bool { return k.Name == t.Name }) {
		return known
	}
	t.Name, t.Description, t.Roles = strings.Clone(t.Name), strings.Clone(t.Description), r.Roles(t.Name)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.tools, func(k Tool) bool { return k.Name == t.Name }) {
		r.tools = append(r.tools, t)
	}
	return append(known, t.Tool)
}

// Habits are what a pipeline does besides calling tools.
type Habits struct {
	Structured bool // it asks for structured output
	Embeds     bool // it asks for embeddings, and so probably retrieves text
}

// Habits returns those seen so far.
func (r *Registry) Habits() Habits {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.habits
}

// Seen returns the agents and tools so far, in order of appearance.
func (r *Registry) Seen() ([]*Agent, []Tool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.agents), slices.Clone(r.tools)
}

// identify returns the agent that sent req. If req continues a conversation,
// last is the agent that spoke last in it.
func (r *Registry) identify(req *api.Request, declared []trace.Tool, last *Agent) *Agent {
	a := &Agent{Model: req.Model}
	if i := slices.IndexFunc(req.Items, func(item api.Item) bool { return item.Kind == trace.KindSystem }); i >= 0 {
		a.Instructions = req.Items[i].Text
	}
	for _, t := range slices.Concat(req.Tools, declared) {
		a.tools = append(a.tools, strings.Clone(t.Name))
	}
	slices.Sort(a.tools)
	if last != nil && req.InheritsSetup() && a.Instructions == "" {
		return last // the provider has its instructions
	}
	if last != nil && a.Instructions == last.Instructions && (a.Instructions != "" || slices.Equal(a.tools, last.tools)) {
		return last // an agent's tools may change from step to step
	}
	a.words = strings.FieldsFunc(strings.ToLower(a.Instructions), func(r rune) bool { return !unicode.IsLetter(r) })
	slices.Sort(a.words)
	a.words = slices.Compact(a.words)

	r.mu.Lock()
	defer r.mu.Unlock()
	a.Name = r.nameFor(a.Instructions)
	var best *Agent
	closest := 0.0
	for _, known := range r.agents {
		if known.Name == a.Name {
			return known
		}
		if a.Name != "" || !slices.Equal(known.tools, a.tools) {
			continue
		}
		// A request that continues a stored response need not repeat its instructions.
		if slices.Equal(known.words, a.words) || known == last && a.Instructions == "" {
			return known
		}
		if share := similarity(known, a); share > closest && (r.discovered && share >= alike || known == last && share >= veryAlike) {
			best, closest = known, share
		}
	}
	if best != nil {
		return best
	}
	for n := len(r.agents) + 1; a.Name == ""; n++ {
		name := fmt.Sprint("agent-", n)
		if _, taken := r.Names[name]; !taken && !slices.ContainsFunc(r.agents, func(k *Agent) bool { return k.Name == name }) {
			a.Name = name
		}
	}
	a.Model, a.Instructions = strings.Clone(a.Model), strings.Clone(a.Instructions)
	r.agents = append(r.agents, a)
	return a
}

// nameFor returns the name that the config gives to the agent with these instructions, if any.
func (r *Registry) nameFor(instructions string) string {
	var name, longest string
	for _, candidate := range slices.Sorted(maps.Keys(r.Names)) {
		if phrase := r.Names[candidate]; len(phrase) > len(longest) && strings.Contains(instructions, phrase) {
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

// similarity returns the share of the shorter instructions' words that both have.
// Those that open with the same sentence are alike, whatever is pasted in after it.
func similarity(a, b *Agent) float64 {
	both := 0
	for _, word := range a.words {
		if _, ok := slices.BinarySearch(b.words, word); ok {
			both++
		}
	}
	share := float64(both) / float64(max(1, min(len(a.words), len(b.words))))
	if end := strings.IndexAny(a.Instructions, ".:\n"); end > 0 && strings.HasPrefix(b.Instructions, a.Instructions[:end+1]) {
		return alike + share*(1-alike)
	}
	return share
}

// EndDiscovery says that a clean run has shown the agents.
func (r *Registry) EndDiscovery() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.discovered = true
}
