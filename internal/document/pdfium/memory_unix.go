//go:build unix

package pdfium

import "syscall"

// reserve returns an empty slice whose capacity costs nothing until it is used.
func reserve(size int) []byte {
	b, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return nil
	}
	return b[:0]
}

func release(b []byte) { _ = syscall.Munmap(b) }
