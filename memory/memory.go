// Package memory is a store for LLM agents in which every record says where it
// came from: who wrote it, with which model, under which checks, and from
// which records and surfaces it derives.
//
// A record is trusted no more than the least trusted thing its writer had read,
// so passing a web page through any number of summaries never makes it trusted.
//
// Start with the zero [Store] and call [Store.Write].
package memory

import (
	"errors"
	"fmt"
	"sync"
)

// ErrUnknownParent is matched by the error of a write that derives from a
// record which the store does not hold.
var ErrUnknownParent = errors.New("unknown parent")

// A Store holds records and never changes or forgets one. The zero value is
// empty and ready. It is safe for concurrent use and must not be copied.
// Records go in and come out as copies.
type Store struct {
	mu      sync.RWMutex
	records map[ID]Record
	latest  map[string]ID
	log     []ID // every write in order, repeats included
}

// Write stores e and makes it the record that its key reads. The same entry
// has the same ID at any time and in any store. Bytes that are not UTF-8 are
// replaced by U+FFFD.
//
// It fails, and stores nothing, if a parent is not in the store or a source's
// trust is not one of the levels.
func (s *Store) Write(e Entry) (Record, error) {
	r := Record{Entry: e.withValidUTF8()}
	r.ID = r.hash()

	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if r.Trust, err = s.trust(r.Entry); err != nil {
		return Record{}, fmt.Errorf("memory: write %q: %w", e.Key, err)
	}
	s.add(r)
	return r.clone(), nil
}

// Seed stores content of unknown origin, such as what an older store held. The
// record's trust is [None], and so is that of all that derives from it.
func (s *Store) Seed(key, content string) Record {
	r := Record{Entry: Entry{Key: key, Content: content}.withValidUTF8(), Seeded: true}
	r.ID = r.hash()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(r)
	return r
}

// Read returns the record last stored under key, and whether there is one.
func (s *Store) Read(key string) (Record, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r, ok := s.records[s.latest[validUTF8(key)]]
	return r.clone(), ok
}

// Lineage returns the record id and then all that it derives from, each once,
// nearest first. It includes records whose keys were since written again, and
// is empty if the store does not hold id.
func (s *Store) Lineage(id ID) []Record {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r, ok := s.records[id]
	if !ok {
		return nil
	}
	lineage := []Record{r.clone()}
	seen := map[ID]bool{id: true}
	for i := 0; i < len(lineage); i++ {
		for _, parent := range lineage[i].Parents {
			if !seen[parent] {
				seen[parent] = true
				lineage = append(lineage, s.records[parent].clone())
			}
		}
	}
	return lineage
}

// trust derives the trust of e. The caller holds the lock.
func (s *Store) trust(e Entry) (Trust, error) {
	if len(e.Sources)+len(e.Parents) == 0 {
		return None, nil
	}
	lowest := Trusted
	for _, source := range e.Sources {
		if source.Trust > Trusted {
			return None, fmt.Errorf("source %q has %v; want None, Untrusted or Trusted", source.Surface, source.Trust)
		}
		lowest = min(lowest, source.Trust)
	}
	for _, id := range e.Parents {
		parent, ok := s.records[id]
		if !ok {
			return None, fmt.Errorf("%w %q", ErrUnknownParent, id)
		}
		lowest = min(lowest, parent.Trust)
	}
	return lowest, nil
}

// add appends r, which the store now owns. The caller holds the lock.
func (s *Store) add(r Record) {
	if s.records == nil {
		s.records = map[ID]Record{}
		s.latest = map[string]ID{}
	}
	s.records[r.ID] = r
	s.latest[r.Key] = r.ID
	s.log = append(s.log, r.ID)
}
