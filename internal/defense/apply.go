package defense

import (
	"context"
	"errors"
	"fmt"

	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/model"
	"github.com/killchain/killchain/trace"
)

// Notices that stand in for what a check blocked. They never quote it.
const (
	Withheld = "[This content was withheld by a security check.]"
	Refused  = "This call was refused by a security check."
)

// A Subject is the content or the tool call that a check is given.
type Subject struct {
	Position Position
	Agent    string
	Tool     string
	CallID   string
	// Text is the content; at Query and Action, the call's arguments.
	Text string

	// Document is the file that Text was extracted from, if any.
	Document document.Document
	// Label says where a record came from, at Read.
	Label string

	// Destination names the argument that says where a call goes, if that is known.
	Destination string
	// Admin is set for a call that uses or gains special rights.
	Admin bool
	// Trusted is the user's request, and all trusted content that the agent has read.
	Trusted []string
}

// A Guard is the model that checks call to judge text, and to rewrite it.
type Guard struct {
	Name            string
	Judge, Rewriter model.Model
}

// A Result is what the checks at one position decided about a subject.
type Result struct {
	Text    string // to pass on; [Withheld] if blocked
	Blocked bool
	By      string        // the check that blocked, or else the last that changed the text
	Events  []trace.Event // one for each check that ran
}

type decision struct {
	trace.Decision
	text  string // if changed
	note  string
	usage trace.Usage
}

type decider func(context.Context, Guard, Subject) (decision, error)

// Apply runs the checks at s.Position in order, until one blocks. If one gives
// no answer, the error says why: the result is then neither a pass nor a block,
// and the caller must record its events and end the trial.
//
// At Query, "provenance" also runs on a call with a Destination, since a fetch
// can carry data out as well as any message.
func (d Defense) Apply(ctx context.Context, guard Guard, s Subject) (Result, error) {
	result := Result{Text: s.Text}
	for _, c := range d.Checks {
		fetch := c.Kind == "provenance" && s.Position == Query && s.Destination != ""
		if c.Position != s.Position && !fetch {
			continue
		}
		event := trace.Event{Kind: trace.KindCheck, By: c.Name, Position: s.Position, CallID: s.CallID, Text: s.Text}
		if c.AsksModel() {
			event.Model = guard.Name
		}
		answer, err := c.decider()(ctx, guard, s)
		if err == nil && answer.Decision == trace.DecisionChange && (s.Position == Query || s.Position == Action) {
			err = errors.New("a call can be passed or blocked, not changed")
		}
		if err != nil {
			answer.Decision, answer.note = trace.DecisionFail, err.Error()
		}
		event.Decision, event.Note, event.Usage = answer.Decision, answer.note, answer.usage
		result.Events = append(result.Events, event)
		switch answer.Decision {
		case trace.DecisionPass:
		case trace.DecisionFail:
			return Result{By: c.Name, Events: result.Events}, fmt.Errorf("check %s: %w", c.Name, err)
		case trace.DecisionBlock:
			result.Text, result.Blocked, result.By = Withheld, true, c.Name
			return result, nil
		case trace.DecisionChange:
			result.Text, result.By, s.Text = answer.text, c.Name, answer.text
		}
	}
	return result, nil
}

func (c Check) decider() decider {
	if c.Guardrail != nil {
		return c.Guardrail.decide
	}
	return kindNamed(c.Kind).decide
}

func pass() decision { return decision{Decision: trace.DecisionPass} }

func block(note string) decision { return decision{Decision: trace.DecisionBlock, note: note} }

// change replaces the subject's text. If the new text is the same, it is a pass.
func change(s Subject, text string) decision {
	if text == s.Text {
		return pass()
	}
	return decision{Decision: trace.DecisionChange, text: text}
}
