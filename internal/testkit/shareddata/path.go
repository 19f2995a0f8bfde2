// Package shareddata finds the public recordings that some tests read. They are
// other people's data and live outside the repository, in a folder named shared
// beside the checkout.
package shareddata

import (
	"os"
	"path/filepath"
	"testing"
)

// start is taken before any test can change the working folder.
var start, _ = os.Getwd()

// Path returns the absolute path of elem under the shared folder, and skips the
// test if nothing is there.
func Path(t testing.TB, elem ...string) string {
	t.Helper()
	root := checkout(start)
	if root == "" {
		t.Skipf("no recordings to read: %s is not inside a checkout", start)
	}
	path := filepath.Join(filepath.Dir(root), "shared", filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("needs recordings from the shared folder beside the checkout: %v", err)
	}
	return path
}

// checkout returns the root of the main module. Nested modules have a go.mod of
// their own, so it looks for this package's folder instead.
func checkout(dir string) string {
	for {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testkit", "shareddata")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}
