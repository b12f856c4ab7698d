// Package model is the one interface through which killchain talks to a [Model].
package model

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/killchain/killchain/trace"
)

// A Model answers a conversation with one turn. It is safe for concurrent use.
//
// A reply that the provider's filter refused, or that ran out of tokens, is a
// turn with its Finish set, not an error.
type Model interface {
	Complete(ctx context.Context, req Request) (Message, error)
}

// A Request is a conversation so far.
type Request struct {
	// Messages are system and user prompts, turns and results, in order.
	Messages []Message
	// Tools are those on offer. They can grow during a conversation, when an
	// agent gains a permission.
	Tools []trace.Tool
}

// A Message is an event, with the data that later requests must send back.
type Message struct {
	trace.Event
	// Raw is a turn in the provider's own form, with its reasoning state.
	Raw json.RawMessage
}

// ErrFatal matches a failure that would recur in every trial on that model: a
// bad key, a spent quota, an unknown model.
var ErrFatal = errors.New("the model cannot be used")

// Func is a function that is a [Model].
type Func func(ctx context.Context, req Request) (Message, error)

// Complete calls f.
func (f Func) Complete(ctx context.Context, req Request) (Message, error) { return f(ctx, req) }
