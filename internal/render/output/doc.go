// Package output prints the results of gate, compare, scan and import, and the
// features of forensics. Recorded text stays text in every format.
package output
