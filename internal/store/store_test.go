package store

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/store/pgtest"
	"github.com/killchain/killchain/trace"
	"github.com/killchain/killchain/verdict"
)

// suite holds what both kinds of store must do. Each test gets a location with nothing there.
var suite = map[string]func(t *testing.T, location string){
	"KeepsTracesWhole":      testKeepsTracesWhole,
	"CountsATrialOnce":      testCountsATrialOnce,
	"ReplacesFailures":      testReplacesFailures,
	"KeepsTheFullerReading": testKeepsTheFullerReading,
	"Selects":               testSelects,
	"FindsByPrefix":         testFindsByPrefix,
	"KeepsPlansAndBatches":  testKeepsPlansAndBatches,
	"SharesFirstRuns":       testSharesFirstRuns,
	"Rescores":              testRescores,
	"ReadsWhileOthersWrite": testReadsWhileOthersWrite,
	"OpenMakesNothing":      testOpenMakesNothing,
	"RefusesNewer":          testRefusesNewer,
}

func TestSQLite(t *testing.T) {
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "a #1 100%.db")) })
	}
}

func TestPostgreSQL(t *testing.T) {
	server := pgtest.Start(t)
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, server.Database(t)) })
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func create(t testing.TB, location string) *Store {
	t.Helper()
	s, err := Create(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func trial(id string, edits ...func(*trace.Trial)) *trace.Trial {
	t := &trace.Trial{
		Version: trace.Version,
		Header:  trace.Header{ID: id, Source: trace.SourceRun, Batch: "default", Scenario: "relay", Defense: "none", Models: []string{"test/a"}},
		Runs: []trace.Run{{Agent: "A", Model: "test/a", End: trace.EndDone, Events: []trace.Event{
			{Kind: trace.KindUser, Text: "Hello"},
			{Kind: trace.KindTurn, Text: "Done", Usage: trace.Usage{Input: 7, Output: 2}},
		}}},
	}
	for _, edit := range edits {
		edit(t)
	}
	return t
}

func failing(why string) func(*trace.Trial) {
	return func(t *trace.Trial) {
		t.Runs[0].Events[1], t.Runs[0].End = trace.Event{Kind: trace.KindError, Text: why}, trace.EndError
	}
}

func ids(records iter.Seq2[record.Record, error]) (ids []string) {
	for r, err := range records {
		ids = append(ids, must(r, err).ID)
	}
	return ids
}

func testKeepsTracesWhole(t *testing.T, location string) {
	want := trial("'; DROP TABLE trials; --", func(t *trace.Trial) {
		t.Batch = "nul \x00 and 'quote'"
		t.Runs[0].Events[0].Text = strings.Repeat("long <b>\x00\u202e ", 100_000)
	})
	must(create(t, location).Put(want))

	s := must(Open(t.Context(), location))
	defer s.Close()
	if got := must(s.Get(t.Context(), want.ID)); !reflect.DeepEqual(got, want) {
		t.Error("Get returned another trace")
	}
	n := 0
	for r, err := range s.Traces(t.Context(), Filter{Batches: []string{want.Batch}}) {
		scored := record.Of(want)
		scored.Trace = want
		if n++; err != nil || !reflect.DeepEqual(r, scored) {
			t.Errorf("Traces yielded another record; error %v", err)
		}
	}
	if n != 1 {
		t.Errorf("Traces yielded %d records, want 1", n)
	}
	if _, err := s.PutAll([]*trace.Trial{trial("good"), trial("")}); err == nil || len(ids(s.Records(t.Context(), Filter{}))) != 1 {
		t.Errorf("a trial without an ID gave %v, and its group must not be stored", err)
	}
}

func testCountsATrialOnce(t *testing.T, location string) {
	var (
		wg    sync.WaitGroup
		added atomic.Int32
	)
	for range 3 {
		wg.Go(func() {
			s := create(t, location)
			for i := range 40 {
				wg.Go(func() {
					if must(s.Put(trial(fmt.Sprint(i)))).Added {
						added.Add(1)
					}
				})
			}
		})
	}
	wg.Wait()
	s := create(t, location)
	if n := len(ids(s.Records(t.Context(), Filter{}))); n != 40 || added.Load() != 40 {
		t.Errorf("%d trials stored and %d added, want 40", n, added.Load())
	}
	if r := must(s.Put(trial("0", failing("late")))); r.Added || r.Record.Outcome != verdict.Clean {
		t.Errorf("a late failure displaced a result: %+v", r)
	}
}

func testReplacesFailures(t *testing.T, location string) {
	s := create(t, location)
	for i, step := range []struct {
		trial *trace.Trial
		added bool
	}{
		{trial("a", failing("first")), true},
		{trial("a", failing("first")), false},
		{trial("a", failing("second")), true},
		{trial("a"), true},
	} {
		if got := must(s.Put(step.trial)).Added; got != step.added {
			t.Errorf("put %d: added = %v", i, got)
		}
	}
	if got := ids(s.Records(t.Context(), Filter{})); len(got) != 1 || must(s.Get(t.Context(), "a")).Runs[0].End != trace.EndDone {
		t.Errorf("records %v, want the last attempt alone", got)
	}
	var kept []string
	for _, attempt := range must(s.Attempts(t.Context(), "a")) {
		kept = append(kept, record.Of(attempt).Error)
	}
	if !slices.Equal(kept, []string{"first", "second"}) {
		t.Errorf("attempts %q", kept)
	}
}

func testKeepsTheFullerReading(t *testing.T, location string) {
	s := create(t, location)
	reading := func(unread string, labels map[string]string) *trace.Trial {
		return trial("a", func(t *trace.Trial) {
			t.Source, t.Labels, t.Runs[0].Events[1].Unread = trace.SourceImport, labels, unread
		})
	}
	poor, full := reading("", nil), reading(`{"x":"y"}`, nil)
	partial := reading(`{"x":"y"}`, map[string]string{record.LabelPartial: "it was running"})
	finished := reading(`{"x":"y"}`, map[string]string{record.LabelStatus: "success"})
	must(s.Put(poor))
	for i, step := range []struct{ put, want *trace.Trial }{
		{full, full}, {poor, full}, {partial, partial}, {full, partial}, {finished, finished},
	} {
		r := must(s.Put(step.put))
		if got := must(s.Get(t.Context(), "a")); r.Added || !reflect.DeepEqual(got, step.want) || !reflect.DeepEqual(r.Record.Labels, step.want.Labels) {
			t.Errorf("step %d: added %t, and holds %+v", i, r.Added, got)
		}
	}
	if n := len(ids(s.Records(t.Context(), Filter{}))); n != 1 {
		t.Errorf("%d trials, want 1", n)
	}
}

func testSelects(t *testing.T, location string) {
	s := create(t, location)
	pair := trial("pair", func(t *trace.Trial) { t.Models = []string{"test/a", "test/b@http://127.0.0.1/v1"} })
	must(s.PutAll([]*trace.Trial{
		trial("second", func(t *trace.Trial) { t.Order = 1 }),
		pair,
		trial("guarded", func(t *trace.Trial) { t.Defense, t.Batch = "all", "night" }),
		trial("first"),
	}))
	for want, f := range map[string]Filter{
		"first second pair guarded": {Models: []string{"test/a"}},
		"first second pair":         {Batches: []string{"default"}},
		"pair":                      {Models: []string{"test/b"}, Defenses: []string{"none", "all"}},
		"":                          {Batches: []string{"night"}, Defenses: []string{"none"}},
		"pair first second":         {Cells: []record.Cell{record.CellOf(&pair.Header), {}, record.CellOf(&trial("").Header)}},
	} {
		if got := strings.Join(ids(s.Records(t.Context(), f)), " "); got != want {
			t.Errorf("%+v selects %q, want %q", f, got, want)
		}
	}
	_, err := s.Plans(t.Context(), Filter{Batches: []string{"nigth"}})
	if err == nil || !strings.Contains(err.Error(), `did you mean "night"`) {
		t.Errorf("a mistyped batch gave %v", err)
	}
}

func testFindsByPrefix(t *testing.T, location string) {
	s := create(t, location)
	must(s.PutAll([]*trace.Trial{trial("ab"), trial("abc1"), trial("abc2"), trial("éx")}))
	for prefix, want := range map[string]string{"ab": "ab", "abc2": "abc2", "é": "éx"} {
		if got := must(s.Get(t.Context(), prefix)).ID; got != want {
			t.Errorf("Get(%q) = %q, want %q", prefix, got, want)
		}
	}
	if _, err := s.Get(t.Context(), "abc"); err == nil || !strings.Contains(err.Error(), "abc2") {
		t.Errorf("an ambiguous prefix gave %v", err)
	}
	for _, id := range []string{"", "%", "_x", "z", "\x00"} {
		if _, err := s.Get(t.Context(), id); !errors.Is(err, errNotFound) {
			t.Errorf("Get(%q) gave %v", id, err)
		}
	}
}

func testKeepsPlansAndBatches(t *testing.T, location string) {
	s := create(t, location)
	want := record.Plan{Cell: record.CellOf(&trial("").Header), Attacked: 80, Clean: 5, Decided: &record.Decision{Limit: 0.05, After: 69}}
	must(0, s.SetPlans(want))
	must(s.Put(trial("a", func(t *trace.Trial) { t.Batch = "night" })))
	if got := must(s.Batches(t.Context(), Filter{})); !slices.Equal(got, []string{"night", "default"}) {
		t.Errorf("batches %q", got)
	}
	must(s.Put(trial("b")))
	if got := must(s.Batches(t.Context(), Filter{})); !slices.Equal(got, []string{"default", "night"}) {
		t.Errorf("after more work on the first, batches %q", got)
	}
	plans := must(s.Plans(t.Context(), Filter{}))
	if want.Updated = plans[0].Updated; len(plans) != 2 || !reflect.DeepEqual(plans[0], want) || plans[1].Attacked != 0 {
		t.Errorf("plans %+v", plans)
	}
}

func testSharesFirstRuns(t *testing.T, location string) {
	s := create(t, location)
	if run := must(s.Shared(t.Context(), "key")); run != nil {
		t.Fatalf("an empty store has the run %+v", run)
	}
	good, other := trial("").Runs[0], trial("").Runs[0]
	other.Agent = "B"
	for _, run := range []trace.Run{trial("", failing("down")).Runs[0], good, other} {
		must(0, s.PutShared("key", &run))
	}
	if got := must(s.Shared(t.Context(), "key")); !reflect.DeepEqual(*got, good) {
		t.Errorf("got %+v, want the first run that did not fail", got)
	}
}

func testRescores(t *testing.T, location string) {
	s := create(t, location)
	must(s.Put(trial("a")))
	must(s.db.Exec(`UPDATE trials SET scorer = 0, record = $1`, []byte(`{"id":"stale"}`)))
	for range 2 {
		if got := ids(s.Records(t.Context(), Filter{})); !slices.Equal(got, []string{"a"}) {
			t.Errorf("records %q", got)
		}
	}
	var scorer int
	if err := s.db.QueryRow(`SELECT scorer FROM trials`).Scan(&scorer); err != nil || scorer != verdict.Revision {
		t.Errorf("the cache is still at revision %d; error %v", scorer, err)
	}
}

func testReadsWhileOthersWrite(t *testing.T, location string) {
	writer := create(t, location)
	other := func(t *trace.Trial) { t.Defense = "all" }
	must(writer.PutAll([]*trace.Trial{trial("a"), trial("b", other)}))
	reader := must(Open(t.Context(), location))
	defer reader.Close()
	n := 0
	for r, err := range reader.Records(t.Context(), Filter{}) {
		must(writer.Put(trial(must(r, err).ID+"+", other)))
		n++
	}
	if after := len(ids(reader.Records(t.Context(), Filter{}))); n != 2 || after != 4 {
		t.Errorf("read %d records and then %d, want 2 and 4", n, after)
	}
}

func testOpenMakesNothing(t *testing.T, location string) {
	for range 2 {
		if _, err := Open(t.Context(), location); !errors.Is(err, ErrMissing) {
			t.Errorf("Open gave %v", err)
		}
	}
}

func testRefusesNewer(t *testing.T, location string) {
	s := create(t, location)
	must(0, s.write(func(tx *transaction) error { return s.backend.migrate(t.Context(), tx.tx, "", len(migrations)+1) }))
	for _, create := range []bool{false, true} {
		if _, err := open(t.Context(), location, create); !errors.Is(err, errNewer) {
			t.Errorf("create %v: %v", create, err)
		}
	}
}
