package terminal

import (
	"os"
	"syscall"
)

var setConsoleMode = syscall.NewLazyDLL("kernel32.dll").NewProc("SetConsoleMode")

// enableEscapes reports whether the terminal f obeys escape sequences. A
// Windows console prints them as text until told otherwise, and a legacy one refuses.
func enableEscapes(f *os.File) bool {
	const virtualTerminalProcessing = 0x4
	var mode uint32
	if syscall.GetConsoleMode(syscall.Handle(f.Fd()), &mode) != nil {
		return false
	}
	ok, _, _ := setConsoleMode.Call(f.Fd(), uintptr(mode|virtualTerminalProcessing))
	return ok != 0
}
