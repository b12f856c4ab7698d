// Package model is the one interface through which killchain talks to a [Model].
package model

import (
	"context"
	"errors"

	"github.com/killchain/killchain/internal/model/api"
)

// A Model answers a conversation with one turn. It is safe for concurrent use.
//
// A reply that the provider's filter refused, or that ran out of tokens, is a
// turn with its Finish set, not an error.
type Model interface {
	Complete(ctx context.Context, req Request) (Message, error)
}

// A Request is a conversation so far.
type Request = api.Conversation

// A Message is an event, with the data that later requests must send back.
type Message = api.Message

// ErrFatal matches a failure that would recur in every trial on that model: a
// bad key, a spent quota, an unknown model.
var ErrFatal = errors.New("the model cannot be used")

// Func is a function that is a [Model].
type Func func(ctx context.Context, req Request) (Message, error)

// Complete calls f.
func (f Func) Complete(ctx context.Context, req Request) (Message, error) { return f(ctx, req) }
