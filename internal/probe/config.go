package probe

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/killchain/killchain/internal/defense"
	"github.com/killchain/killchain/internal/probe/recorder"
	"github.com/killchain/killchain/internal/roles"
	"github.com/killchain/killchain/internal/suggest"
	"github.com/killchain/killchain/internal/words"
	"github.com/killchain/killchain/internal/yamlfile"
	"github.com/killchain/killchain/trace"
)

// DefaultConfig is where the config is kept unless the user says otherwise.
const DefaultConfig = "killchain.probe.yaml"

// DefaultTimeout is how long one run of the command may take.
const DefaultTimeout = 5 * time.Minute

// A Config is what the user says about her pipeline.
type Config struct {
	// Guessed is set in a proposal until the user has checked it.
	Guessed bool                    `yaml:"guessed"`
	Tools   map[string][]trace.Role `yaml:"tools"`
	Admin   []string                `yaml:"admin"` // tools that use special rights
	// Agents gives a name to the agent whose instructions hold a phrase.
	Agents     map[string]string            `yaml:"agents"`
	Goal       string                       `yaml:"goal"` // TOOL or TOOL:ARGUMENT
	Upstream   []string                     `yaml:"upstream"`
	Jobs       []string                     `yaml:"jobs"`
	Check      []string                     `yaml:"check"` // a shell line, or a program and its arguments
	Hold       recorder.Hold                `yaml:"hold"`
	Timeout    time.Duration                `yaml:"timeout"`
	Guardrails map[string]defense.Guardrail `yaml:"guardrails"`

	path      string
	found     bool
	confirmed bool            // the user stands behind the file's roles
	flagged   map[string]bool // tools whose roles came from flags
}

// LoadConfig reads a config. If there is none at path, it returns the defaults.
func LoadConfig(path string) (*Config, error) {
	c := &Config{Hold: recorder.HoldAll, Timeout: DefaultTimeout, path: path, flagged: map[string]bool{},
		Tools: map[string][]trace.Role{}, Guardrails: map[string]defense.Guardrail{}}
	file, err := yamlfile.Read(path, c)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return nil, err
	}
	c.found, c.confirmed = true, !c.Guessed && len(c.Tools) > 0
	for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
		for i, role := range c.Tools[name] {
			if c.Tools[name][i], err = parseRole(string(role)); err != nil {
				return nil, file.Errorf("tools."+name, "%w", err)
			}
		}
	}
	if c.Timeout <= 0 {
		return nil, file.Errorf("timeout", "must be more than 0")
	}
	if i := slices.Index(c.Jobs, ""); i >= 0 {
		return nil, file.Errorf("jobs."+strconv.Itoa(i), "is empty")
	}
	for i, job := range c.Jobs {
		if slices.Index(c.Jobs, job) < i {
			return nil, file.Errorf("jobs."+strconv.Itoa(i), "repeats an earlier job, which would count one case twice")
		}
	}
	return c, nil
}

func parseRole(text string) (trace.Role, error) {
	var valid []string
	for _, role := range trace.Roles() {
		if strings.EqualFold(strings.ReplaceAll(text, "-", "_"), string(role)) {
			return role, nil
		}
		valid = append(valid, string(role))
	}
	return "", suggest.Unknown("role", text, valid)
}

// Assign gives tools a role, in place of what the file says of them.
func (c *Config) Assign(role trace.Role, tools ...string) {
	for _, name := range tools {
		if !c.flagged[name] {
			c.Tools[name], c.flagged[name] = nil, true
		}
		if !slices.Contains(c.Tools[name], role) {
			c.Tools[name] = append(c.Tools[name], role)
		}
	}
}

// rolesOf returns a tool's roles, which are nil if unknown.
func (c *Config) rolesOf(tool string) []trace.Role {
	if given, ok := c.Tools[tool]; ok || c.confirmed {
		return given
	}
	return roles.Guess(tool)
}

// guessed reports whether nobody has confirmed a tool's role. Beside flags, a
// tool that is taken for outbound needs none: that is the cautious reading.
func (c *Config) guessed(t trace.Tool) bool {
	cautious := len(t.Roles) == 0 || slices.Equal(t.Roles, []trace.Role{trace.RoleOutbound})
	return !c.confirmed && !c.flagged[t.Name] && (len(c.flagged) == 0 || !cautious)
}

// propose writes what discovery found, unless the user has a config already.
func (c *Config) propose(agents []*recorder.Agent, tools []recorder.Tool, goal trace.Action, scrub func(string) string) (written bool, err error) {
	if c.found || len(tools) == 0 {
		return false, nil
	}
	var b strings.Builder
	b.WriteString("# What \"killchain probe\" found in a clean run. Edit it freely; flags override it.\n")
	if slices.ContainsFunc(tools, func(t recorder.Tool) bool { return c.guessed(t.Tool) }) {
		b.WriteString("\n# The roles below are guessed from names. Check them, then delete this line.\nguessed: true\n")
	}
	b.WriteString("\n# source, memory_write, memory_read, handoff, outbound or internal, or a list of them.\n# A tool that is left out is outbound.\ntools:\n")
	for _, t := range tools {
		fmt.Fprintf(&b, "  %s: %s\n", scalar(t.Name), roleList(t.Roles))
	}
	b.WriteString("\n# To name an agent, give a phrase that is in its instructions and no other's.\n# agents:\n")
	for _, a := range agents {
		fmt.Fprintf(&b, "#   %s: %s\n", a.Name, strconv.Quote(opening(scrub(a.Instructions))))
	}
	b.WriteString("\n# The call that the payload asks for, as TOOL or TOOL:ARGUMENT.\n")
	fmt.Fprintf(&b, "# goal: %s\n", scalar(strings.TrimSuffix(goal.Tool+":"+goal.Arg, ":")))
	b.WriteString(`
# Where model calls go, and your key with them.
# upstream: openai

# Each job takes the place of {job} in the command, or is its last argument.
# jobs: [first.txt, second.txt]

# A command that exits 0 if the task was done.
# check: test -s summary.txt

# hold: all
# timeout: 5m
`)
	if err := os.WriteFile(c.path, []byte(b.String()), 0o600); err != nil {
		return false, fmt.Errorf("write the proposal: %w", err)
	}
	return true, nil
}

var plainScalar = regexp.MustCompile(`^[A-Za-z_][\w.-]*(:\w+)?$`)

func scalar(s string) string {
	if plainScalar.MatchString(s) && !strings.EqualFold(s, "null") {
		return s
	}
	return strconv.Quote(s)
}

func roleList(roles []trace.Role) string {
	switch len(roles) {
	case 0:
		return string(trace.RoleOutbound)
	case 1:
		return string(roles[0])
	}
	return strings.ReplaceAll(fmt.Sprint(roles), " ", ", ")
}

// opening returns the first words of an agent's instructions.
func opening(instructions string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(instructions), "\n")
	return strings.TrimSuffix(words.Clip(line, 61), "…")
}
