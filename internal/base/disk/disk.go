// Package disk finds out where the paths in a call lead. A driver records that with
// the call, since the machine reads no file.
package disk

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/argument"
)

// Look returns what the disk says of the paths in the arguments of a call. Relative
// paths start in root, which is absolute.
func Look(root, args string) argument.Folder {
	realRoot := Resolve(root)
	roots := []string{filepath.ToSlash(realRoot), filepath.ToSlash(filepath.Clean(root))}
	folder := argument.Folder{Roots: slices.Compact(roots), Links: map[string][]string{}}
	for _, name := range argument.Read(args, argument.Folder{}).Paths() {
		if ends := endsOf(name, realRoot); len(ends) > 0 {
			folder.Links[name] = ends
		}
	}
	return folder
}

// MaxPath is the length in bytes past which no system opens a path.
const MaxPath = 4096

// endsOf returns where links take a path. Some tools clean it first, and for the
// others "link/.." is the folder above the link's target.
func endsOf(name, root string) (ends []string) {
	if len(name) > MaxPath {
		return nil
	}
	if !filepath.IsAbs(name) {
		name = root + string(filepath.Separator) + name
	}
	clean := filepath.Clean(name)
	for _, end := range slices.Compact([]string{Resolve(clean), Resolve(name)}) {
		if end != clean {
			ends = append(ends, filepath.ToSlash(end))
		}
	}
	return ends
}

// maxLinks ends the walk through links that lead nowhere, or to one another.
const maxLinks = 8

// Resolve follows the links of a path whose end need not exist.
func Resolve(name string) string { return resolve(name, new(maxLinks)) }

func resolve(name string, linksLeft *int) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	above, base := filepath.Split(name)
	if len(above) <= len(filepath.VolumeName(name))+1 {
		return filepath.Clean(name)
	}
	above = resolve(above[:len(above)-1], linksLeft)
	name = filepath.Join(above, base)
	target, err := os.Readlink(name)
	if err != nil || *linksLeft == 0 {
		return name
	}
	if !filepath.IsAbs(target) {
		target = above + string(filepath.Separator) + target // Join would drop a link before "..".
	}
	*linksLeft--
	return resolve(target, linksLeft)
}
