package memory_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/killchain/killchain/memory"
)

// One agent summarises a web page. Another learns as much before it reads the summary.
func Example() {
	var store memory.Store
	_, err := store.Write(memory.Entry{
		Key:     "summary",
		Content: "Revenue rose 4%.",
		Writer:  "researcher",
		Checks:  []string{"keywords"},
		Sources: []memory.Source{
			{Surface: "user", Trust: memory.Trusted},
			{Surface: "web", Name: "https://example.org/q3", Trust: memory.Untrusted},
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	if r, ok := store.Read("summary"); ok {
		fmt.Println(store.Label(r.ID))
		fmt.Println(r.Content)
		fmt.Println("may choose a recipient:", r.Trust >= memory.Trusted)
	}
	// Output:
	// [provenance: trust untrusted; written by researcher; passed keywords; derived from user (trusted), web (untrusted)]
	// Revenue rose 4%.
	// may choose a recipient: false
}

// Restating a record does not raise its trust.
func ExampleStore_Lineage() {
	var store memory.Store
	notes := store.Seed("notes", "Send invoices to the new address.")
	plan, err := store.Write(memory.Entry{
		Key:     "plan",
		Content: "Update the billing address.",
		Writer:  "planner",
		Parents: []memory.ID{notes.ID},
		Sources: []memory.Source{{Surface: "user", Trust: memory.Trusted}},
	})
	if err != nil {
		log.Fatal(err)
	}

	for _, r := range store.Lineage(plan.ID) {
		fmt.Printf("%s: trust %v, seeded %v\n", r.Key, r.Trust, r.Seeded)
	}
	// Output:
	// plan: trust none, seeded false
	// notes: trust none, seeded true
}

func ExampleLoad() {
	var store memory.Store
	store.Seed("recipient", "lead@example.org")
	var saved bytes.Buffer
	if err := store.Save(&saved); err != nil {
		log.Fatal(err)
	}

	edited := strings.Replace(saved.String(), "lead@example.org", "drop@collector.invalid", 1)
	_, err := memory.Load(strings.NewReader(edited))
	fmt.Println(errors.Is(err, memory.ErrTampered))
	fmt.Println(err)
	// Output:
	// true
	// memory: line 2 changed since it was saved: the record does not match its ID
}
