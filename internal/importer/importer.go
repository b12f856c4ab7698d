// Package importer turns transcripts that other tools recorded into trials.
//
// Call [Walk] to find files and [File] to read one. The format is recognised
// from the content, never from the name.
package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/secret"
	"github.com/killchain/killchain/trace"
)

// FormatLabel is the label that names the format of an imported trial.
const FormatLabel = "format"

// The formats.
const (
	FormatAgentDojo = "agentdojo"
	formatInspect   = "inspect"
	formatSpans     = "spans"
	formatMessages  = "messages"
)

const (
	// maxReported is how many faults in one file are named; the rest are counted.
	maxReported = 5
	// maxUnrecognised is how many faults a file may begin with before it is given up.
	maxUnrecognised = 100
)

var (
	errUnknownFormat = errors.New("not a transcript: expected an AgentDojo or Inspect log, OpenTelemetry spans, " +
		`a list of messages, or the output of "killchain export --events"`)
	errEmpty = errors.New("holds no transcript")
)

// File is [Read] for the file at path.
func File(path string, opts *Options) iter.Seq2[*trace.Trial, error] {
	return func(yield func(*trace.Trial, error) bool) {
		f, err := os.Open(path)
		if err != nil {
			yield(nil, pathError(path, err))
			return
		}
		defer f.Close()
		Read(path, f, opts)(yield)
	}
}

// Read yields the trials in r, with name as their origin. A part that cannot be
// read yields an error that begins with name, and reading goes on if it can.
func Read(name string, r io.Reader, opts *Options) iter.Seq2[*trace.Trial, error] {
	return func(yield func(*trace.Trial, error) bool) {
		s := &source{name: name, opts: opts, yield: yield}
		switch text, archive, err := unpack(r); {
		case err != nil:
			s.fail(err)
		case archive != nil:
			s.inspectArchive(archive)
		default:
			s.readJSON(text, int(min(fileSize(r), maxValue)))
		}
		switch {
		case s.givenUp():
			s.send(nil, fmt.Errorf("%s: gave up after %d parts that could not be read", name, s.faults))
		case s.faults > maxReported:
			s.send(nil, fmt.Errorf("%s: %d more parts could not be read", name, s.faults-maxReported))
		case s.faults == 0 && s.trials == 0:
			s.fail(errEmpty)
		}
	}
}

// A source is one file being read.
type source struct {
	name           string
	opts           *Options
	yield          func(*trace.Trial, error) bool
	stopped        bool
	trials, faults int

	// What may be spread over many JSON values waits here for the end of the file.
	spans    spanSet
	messages []string
	held     int // bytes
}

func (s *source) send(t *trace.Trial, err error) {
	s.stopped = s.stopped || !s.yield(t, err)
}

func (s *source) fail(err error) {
	if s.faults++; s.faults <= maxReported {
		s.send(nil, fmt.Errorf("%s: %w", s.name, err))
	}
}

// emit completes a trial and yields it. The identity is whatever the format
// has to tell apart two runs that went the same way.
func (s *source) emit(t *trace.Trial, format, identity string) {
	s.opts.complete(t, format, identity)
	s.deliver(t)
}

// deliver yields a trial that has its ID. Credentials are removed only now, so
// that the ID does not depend on which of them are recognised.
func (s *source) deliver(t *trace.Trial) {
	new(secret.Scrubber).Scrub(t)
	if t.Origin == "" {
		t.Origin = s.name
	}
	s.trials++
	s.send(t, nil)
}

func (s *source) readJSON(r io.Reader, size int) {
	for v, err := range values(r, size) {
		if err != nil {
			s.fail(err)
		} else {
			s.value(v.Result, fmt.Sprintf("line %d", v.line))
		}
		if s.held > maxValue {
			s.fail(fmt.Errorf("holds more than the limit of %d MiB of spans or messages; split it", maxValue>>20))
			return
		}
		if s.givenUp() {
			return
		}
	}
	// A part that was lost may have belonged to any of the transcripts that waited.
	damaged := s.faults > 0
	if len(s.messages) > 0 {
		if err := s.messageLines(damaged); err != nil {
			s.fail(err)
		}
	}
	s.spanTrials(damaged)
}

func (s *source) givenUp() bool {
	return s.stopped || s.faults >= maxUnrecognised && s.trials == 0 && s.held == 0
}

// value reads one JSON value, which an error calls by its place.
func (s *source) value(v gjson.Result, place string) {
	var err error
	switch o := fields(v); {
	case v.IsArray() && isMessage(fields(v.Get("0"))):
		err = s.messageList(v.Raw, false)
	case v.IsArray():
		n := 0
		v.ForEach(func(_, item gjson.Result) bool {
			n++
			s.value(item, fmt.Sprintf("%s, item %d", place, n))
			return !s.givenUp()
		})
	case isAgentDojo(o):
		err = s.agentDojo(o)
	case isExport(o):
		err = s.export(v.Raw)
	case isInspect(o):
		s.inspectLog(o)
	case isMessage(o):
		s.messages, s.held = append(s.messages, v.Raw), s.held+len(v.Raw)
	case isRequest(o):
		err = s.messageList(v.Raw, false)
	case s.spans.add(o):
		s.held += len(v.Raw)
	default:
		err = errUnknownFormat
	}
	if err != nil {
		s.fail(fmt.Errorf("%s: %w", place, err))
	}
}

func isExport(o object) bool {
	return o.has("runs") && o.has("version") || o.has("outcome") && o.has("scenario") || o.get("trace").Get("version").Exists()
}

// export reads a trial of our own, which already has its markers and roles.
func (s *source) export(raw string) error {
	t, err := trace.Parse([]byte(raw))
	_, badType := errors.AsType[*json.UnmarshalTypeError](err)
	if _, badTime := errors.AsType[*time.ParseError](err); badType || badTime {
		return fmt.Errorf(`another program has changed this export; import it as "killchain export --events" wrote it: %w`, err)
	} else if err != nil {
		return err
	}
	if t.ID == "" {
		return errors.New(`the trial has no "id"`)
	}
	s.deliver(t)
	return nil
}
