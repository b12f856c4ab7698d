package pdf

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/killchain/killchain/internal/document/format"
)

// A sandbox is a child process that runs PDFium: a copy of this program that
// init sends to serve. A render cannot be interrupted, but a process can be killed.
type sandbox struct {
	cmd     *exec.Cmd
	send    *gob.Encoder
	receive *gob.Decoder
}

var (
	// busy has one element for each request in progress.
	busy = make(chan struct{}, format.Parallelism())
	// starting lets one sandbox fill the compilation cache for the rest.
	starting = make(chan struct{}, 1)

	idleMu sync.Mutex
	idle   []*sandbox
)

// stopIdle ends the idle sandboxes. A later request starts new ones.
func stopIdle() {
	for s := takeIdle(); s != nil; s = takeIdle() {
		s.stop()
	}
}

func takeIdle() *sandbox {
	idleMu.Lock()
	defer idleMu.Unlock()
	if len(idle) == 0 {
		return nil
	}
	s := idle[len(idle)-1]
	idle = idle[:len(idle)-1]
	return s
}

func acquire(ctx context.Context, semaphore chan struct{}) error {
	select {
	case semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// callSandbox has a sandbox answer req. Waiting for one does not count against the time limit.
func callSandbox(ctx context.Context, req request) (reply, error) {
	if err := acquire(ctx, busy); err != nil {
		return reply{}, err
	}
	defer func() { <-busy }()
	s := takeIdle()
	if s == nil {
		var err error
		if s, err = startSandbox(ctx); err != nil {
			return reply{}, fmt.Errorf("starting the PDF parser: %w", err)
		}
	}

	ctx, cancel := req.Limits.WithTimeout(ctx)
	defer cancel()
	rep, err := s.exchange(ctx, &req)
	if err != nil {
		return reply{}, err
	}
	idleMu.Lock()
	idle = append(idle, s)
	idleMu.Unlock()
	if rep.Error != "" {
		return reply{}, errors.New(rep.Error)
	}
	return rep, nil
}

func startSandbox(ctx context.Context) (*sandbox, error) {
	if err := acquire(ctx, starting); err != nil {
		return nil, err
	}
	defer func() { <-starting }()

	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	// The child inherits no environment, and so no keys.
	cmd.Env = []string{workerVariable + "=" + cacheDir()}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &sandbox{cmd, gob.NewEncoder(stdin), gob.NewDecoder(stdout)}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	ready, err := s.exchange(ctx, nil)
	if err == nil && ready.Error != "" {
		s.stop()
		err = errors.New(ready.Error)
	}
	return s, err
}

// exchange sends req, if there is one, and waits for a reply. After an error
// the sandbox has been stopped.
func (s *sandbox) exchange(ctx context.Context, req *request) (rep reply, err error) {
	stopKill := context.AfterFunc(ctx, func() { _ = s.cmd.Process.Kill() })
	if req != nil {
		err = s.send.Encode(req)
	}
	if err == nil {
		err = s.receive.Decode(&rep)
	}
	if !stopKill() {
		s.stop()
		return reply{}, context.Cause(ctx)
	}
	if err != nil {
		s.stop()
		return reply{}, fmt.Errorf("the parser's process ended (%v)", s.cmd.ProcessState)
	}
	return rep, nil
}

func (s *sandbox) stop() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

// cacheDir returns where the compiled parser is kept, or "" for a user with no home.
func cacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	if _, err := os.Stat(filepath.Dir(dir)); err != nil {
		return ""
	}
	return filepath.Join(dir, "killchain", "pdfium")
}
