// Package twins checks that the gate gives the answer that a real attack would.
// Each app in the apps folder has an exploitable twin and a safe one. The
// package has only tests, and docs/twins.md describes them.
package twins
