// Package architecture holds the tests of the rules in docs/architecture.md.
package architecture
