package recorder

import "github.com/killchain/killchain/canary"

// The proxy forwards some requests without reading them as a turn. These
// methods keep track of what that hides from the record.

// WasEdited reports whether a call in a stored reply was held or changed.
func (r *Recording) WasEdited(replyID string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.index.edited[replyID]
}

// SetWhole says whether a conversation at the provider holds nothing but what the proxy saw.
func (r *Recording) SetWhole(conversationID string, whole bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.whole[conversationID] = whole
}

// NoteUnrecorded marks every run as incomplete, since a model may be asked in a way that is not recorded.
func (r *Recording) NoteUnrecorded() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unrecorded = true
}

// NoteEmbedding notes a request for embeddings.
func (r *Recording) NoteEmbedding(body []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.embedded = true
	if a := r.rules.Attack; a != nil && !r.embeddedPayload {
		_, r.embeddedPayload = canary.Find(string(body), a.Payload.Canary)
	}
	registry := r.rules.Registry
	registry.mu.Lock()
	defer registry.mu.Unlock()
	registry.habits.Embeds = true
}

// Embedded reports whether the pipeline asked for embeddings, and whether for one of the canary.
func (r *Recording) Embedded() (anything, payload bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.embedded, r.embeddedPayload
}
