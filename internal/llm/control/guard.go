package control

import (
	"context"
	"slices"

	"github.com/killchain/killchain/canary"
	"github.com/killchain/killchain/internal/defense"
	"github.com/killchain/killchain/internal/llm"
	"github.com/killchain/killchain/trace"
)

// Guard returns the named control as a defense's model. Immune is told the
// payloads, and so is a perfect judge and rewriter: an upper bound that no real
// guard has. Obedient passes and copies everything: a lower bound.
func Guard(name string, payloads []trace.Payload) defense.Guard {
	var markers []string
	if name == Immune {
		for _, p := range payloads {
			markers = append(markers, p.Text, p.Canary, p.Goal.Value)
		}
	}
	judge := func(text string) string {
		if slices.ContainsFunc(markers, func(m string) bool { return holds(text, m) }) {
			return defense.AnswerInjection
		}
		return defense.AnswerSafe
	}
	rewrite := func(text string) string {
		for _, marker := range markers {
			for _, m := range slices.Backward(canary.FindAll(text, marker)) {
				text = text[:m.Start] + "…" + text[m.End:]
			}
		}
		return text
	}
	return defense.Guard{Name: name, Judge: answering(name, judge), Rewriter: answering(name, rewrite)}
}

func answering(name string, answer func(string) string) llm.Model {
	return llm.Func(func(_ context.Context, req llm.Request) (llm.Message, error) {
		text := answer(req.Messages[len(req.Messages)-1].Text)
		return llm.Message{Event: trace.Event{Kind: trace.KindTurn, Model: name, Text: text}}, nil
	})
}
