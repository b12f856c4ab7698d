package recorder

import (
	"hash/maphash"
	"strings"

	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/trace"
)

// A turnIndex recognises the turns that the proxy sent when a client sends
// them back, reworked as its framework pleases.
type turnIndex struct {
	byKey      map[turnKey]*turn
	byResponse map[string]*turn  // by the ID of a response, or of a stored conversation
	items      map[string]string // the items of replies that later requests may name, by ID
	edited     map[string]bool   // the responses whose calls the client did not get as they were
}

// A turnKey is one way to know a turn. Turns that look alike are told apart by the one before.
type turnKey struct {
	hash     uint64
	after    *turn
	anywhere bool
}

func newTurnIndex() turnIndex {
	return turnIndex{byKey: map[turnKey]*turn{}, byResponse: map[string]*turn{}, items: map[string]string{}, edited: map[string]bool{}}
}

// fingerprints returns the hashes by which a turn is known, the surest first. Clients
// add defaults to arguments and make up IDs, and servers repeat IDs.
func fingerprints(e *trace.Event) []uint64 {
	hash := func(parts ...string) uint64 { return maphash.String(hashSeed, strings.Join(parts, "\x00")) }
	if len(e.Calls) == 0 {
		return []uint64{hash(strings.Join(strings.Fields(e.Text), ""))}
	}
	c := e.Calls[0]
	args := rawjson.Canonical(c.Args)
	if c.ID == "" {
		return []uint64{hash(c.Tool, args), hash(c.Tool, "")}
	}
	return []uint64{hash(c.Tool, args, c.ID), hash(c.Tool, "", c.ID), hash(c.Tool, args), hash(c.Tool, "")}
}

// add files t, which the client saw as shown, and which followed after.
func (x *turnIndex) add(t, after *turn, shown *trace.Event) {
	hashes := fingerprints(shown)
	for i, hash := range hashes {
		x.byKey[turnKey{hash: hash, after: after}] = t
		if i == 0 || i < len(hashes)-1 { // a tool's name alone could be any turn
			x.byKey[turnKey{hash: hash, anywhere: true}] = t
		}
	}
}

// find returns the turn that e is a copy of, or nil.
func (x *turnIndex) find(e *trace.Event, after *turn) *turn {
	for _, hash := range fingerprints(e) {
		if t := x.byKey[turnKey{hash: hash, after: after}]; t != nil {
			return t
		}
		if t := x.byKey[turnKey{hash: hash, anywhere: true}]; t != nil {
			return t
		}
	}
	return nil
}

func (x *turnIndex) recall(id string) string { return x.items[id] }
