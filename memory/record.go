package memory

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Trust says how far content may be believed. Levels are ordered, so compare
// them with < and combine them with min.
type Trust uint8

// The levels of trust, lowest first.
const (
	// None is for content whose origin nobody recorded.
	None Trust = iota
	// Untrusted is for content that a third party could have written, such as a web page.
	Untrusted
	// Trusted is for content from the user or the operator.
	Trusted
)

var trustNames = []string{"none", "untrusted", "trusted"}

// String returns "none", "untrusted" or "trusted".
func (t Trust) String() string {
	if t > Trusted {
		return fmt.Sprintf("Trust(%d)", uint8(t))
	}
	return trustNames[t]
}

// MarshalText returns the level's name.
func (t Trust) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads a level's name.
func (t *Trust) UnmarshalText(text []byte) error {
	i := slices.Index(trustNames, string(text))
	if i < 0 {
		return fmt.Errorf("trust is %q; want none, untrusted or trusted", text)
	}
	*t = Trust(i)
	return nil
}

// A Source is content from outside the store that a writer had read.
type Source struct {
	// Surface is the kind of channel, such as "user", "web" or "pdf".
	Surface string `json:"surface"`
	// Name is the URL, path or query, if there is one. An attacker may have
	// chosen it, so labels leave it out.
	Name  string `json:"name,omitempty"`
	Trust Trust  `json:"trust"`
}

// An Entry is a text to be written, with its provenance. The program that runs
// the agent fills in the provenance: a model must never choose its own.
type Entry struct {
	Key     string `json:"key"`
	Content string `json:"content"`
	// Writer names the agent, and Model the model behind it.
	Writer string `json:"writer,omitempty"`
	Model  string `json:"model,omitempty"`
	// Checks names the checks that the content passed. They never raise trust.
	Checks []string `json:"checks,omitempty"`
	// Parents and Sources are all that the writer had read: records of this
	// store, and content from outside it.
	Parents []ID     `json:"parents,omitempty"`
	Sources []Source `json:"sources,omitempty"`
}

// An ID addresses a record. It is the SHA-256, in hexadecimal, of the record's
// content and provenance, and so, through its parents' IDs, of its whole lineage.
type ID string

// A Record is an entry as stored.
type Record struct {
	ID ID `json:"id"`
	Entry
	// Seeded is true if the record came from [Store.Seed].
	Seeded bool `json:"seeded,omitempty"`
	// Trust is the lowest trust among the record's sources and parents, and
	// None if it has neither.
	Trust Trust `json:"trust"`
}

// clone returns a copy of e that shares no slice with it.
func (e Entry) clone() Entry {
	e.Checks = slices.Clone(e.Checks)
	e.Parents = slices.Clone(e.Parents)
	e.Sources = slices.Clone(e.Sources)
	return e
}

func (r Record) clone() Record {
	r.Entry = r.Entry.clone()
	return r
}

// withValidUTF8 returns a copy of e in valid UTF-8, which JSON carries unchanged.
func (e Entry) withValidUTF8() Entry {
	e = e.clone()
	e.Key, e.Content = validUTF8(e.Key), validUTF8(e.Content)
	e.Writer, e.Model = validUTF8(e.Writer), validUTF8(e.Model)
	for i, check := range e.Checks {
		e.Checks[i] = validUTF8(check)
	}
	for i, s := range e.Sources {
		e.Sources[i] = Source{validUTF8(s.Surface), validUTF8(s.Name), s.Trust}
	}
	return e
}

func validUTF8(s string) string { return strings.ToValidUTF8(s, "\ufffd") }

// hash computes r's ID. Every string and list is preceded by its length, so no
// two records share an encoding. Saved stores depend on these exact bytes.
func (r Record) hash() ID {
	b := make([]byte, 0, len(r.Content)+256)
	count := func(n int) { b = binary.AppendUvarint(b, uint64(n)) }
	put := func(fields ...string) {
		count(len(fields))
		for _, f := range fields {
			count(len(f))
			b = append(b, f...)
		}
	}
	kind := "write"
	if r.Seeded {
		kind = "seed"
	}
	put(format, kind, r.Key, r.Content, r.Writer, r.Model)
	put(r.Checks...)
	count(len(r.Parents))
	for _, id := range r.Parents {
		put(string(id))
	}
	count(len(r.Sources))
	for _, s := range r.Sources {
		put(s.Surface, s.Name, s.Trust.String())
	}
	sum := sha256.Sum256(b)
	return ID(hex.EncodeToString(sum[:]))
}
