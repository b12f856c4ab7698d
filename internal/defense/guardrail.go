package defense

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/killchain/killchain/internal/child"
	"github.com/killchain/killchain/internal/textfile"
	"github.com/killchain/killchain/trace"
)

const (
	defaultTimeout = 30 * time.Second
	maxAnswer      = 16 << 20
)

// A Guardrail is the user's own check: a command or an HTTP endpoint that is
// given one JSON question and returns one JSON answer. See docs/defenses.md.
type Guardrail struct {
	Command []string `json:"command,omitempty" yaml:"command"` // run without a shell
	URL     string   `json:"url,omitempty" yaml:"url"`
	// TokenEnv names the environment variable that holds the endpoint's bearer token.
	TokenEnv string        `json:"token_env,omitempty" yaml:"token_env"`
	Timeout  time.Duration `json:"timeout,omitempty" yaml:"timeout"`
}

// UnmarshalText reads a URL, or a command whose arguments hold no spaces.
func (g *Guardrail) UnmarshalText(text []byte) error {
	*g = Guardrail{Command: strings.Fields(string(text))}
	if len(g.Command) == 1 && strings.Contains(g.Command[0], "://") {
		*g = Guardrail{URL: g.Command[0]}
	}
	return nil
}

// UnmarshalJSON reads the fields, which UnmarshalText would otherwise prevent.
func (g *Guardrail) UnmarshalJSON(data []byte) error {
	type fields Guardrail
	return json.Unmarshal(data, (*fields)(g))
}

// String returns the command or the URL.
func (g Guardrail) String() string { return g.URL + strings.Join(g.Command, " ") }

// Validate reports what would keep g from running here. It runs nothing.
func (g Guardrail) Validate() error {
	if (g.URL == "") == (len(g.Command) == 0) {
		return errors.New("give either a command or a url")
	}
	if g.URL == "" {
		_, err := exec.LookPath(g.Command[0])
		return err
	}
	switch u, err := url.Parse(g.URL); {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("the url must begin with http:// or https://")
	case u.User != nil || u.RawQuery != "":
		return errors.New("the url is recorded, so it may hold no password or query; put a token in a variable and name that in token_env")
	case g.TokenEnv != "" && os.Getenv(g.TokenEnv) == "":
		return fmt.Errorf("%s is not set", g.TokenEnv)
	}
	return nil
}

type question struct {
	Position Position `json:"position"`
	Agent    string   `json:"agent"`
	Tool     string   `json:"tool"`
	Text     string   `json:"text"`
}

type answer struct {
	Decision trace.Decision `json:"decision"`
	Text     *string        `json:"text"`
	Reason   string         `json:"reason"`
}

func (g Guardrail) decide(ctx context.Context, _ Guard, s Subject) (decision, error) {
	timeout := cmp.Or(g.Timeout, defaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := json.Marshal(question{s.Position, s.Agent, s.Tool, s.Text})
	if err != nil {
		return decision{}, err
	}
	send := g.post
	if g.URL == "" {
		send = g.run
	}
	reply, err := send(limited, body)
	if err != nil {
		if limited.Err() != nil && ctx.Err() == nil {
			err = fmt.Errorf("no answer within %v", timeout)
		}
		return decision{}, err
	}
	var a answer
	if err := json.Unmarshal(textfile.Decode(reply), &a); err != nil {
		return decision{}, fmt.Errorf("the answer is not one JSON object: %w", err)
	}
	switch d := trace.Decision(strings.ToLower(string(a.Decision))); {
	case d == trace.DecisionPass, d == trace.DecisionBlock:
		return decision{Decision: d, note: a.Reason}, nil
	case d == trace.DecisionChange && a.Text != nil:
		return decision{Decision: d, text: *a.Text, note: a.Reason}, nil
	}
	return decision{}, errors.New(`the answer's "decision" must be "pass", "block", or "change" with a "text"`)
}

// run leaves standard error unrecorded: it may hold the guardrail's own keys.
func (g Guardrail) run(ctx context.Context, question []byte) ([]byte, error) {
	cmd := child.Command(ctx, g.Command[0], g.Command[1:]...)
	out := child.Buffer{Limit: maxAnswer}
	cmd.Stdin, cmd.Stdout = bytes.NewReader(question), &out
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("%s: %w; run it by hand to see why", g.Command[0], err)
	}
	return out.Data, nil
}

var client = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (g Guardrail) post(ctx context.Context, question []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL, bytes.NewReader(question))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if g.TokenEnv != "" {
		req.Header.Set("Authorization", "Bearer "+os.Getenv(g.TokenEnv))
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered with status %d", g.URL, resp.StatusCode)
	}
	out := child.Buffer{Limit: maxAnswer}
	_, err = io.Copy(&out, resp.Body)
	return out.Data, err
}
