package recorder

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
