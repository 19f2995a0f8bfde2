package files

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/disk"
)

var errOutside = errors.New("it is outside the working folder; use a path inside it, such as notes/todo.txt")

// resolve returns the one spelling of name that the registry and the locks use:
// relative to the root, with no symlink, and in the case that it has on disk.
// The file need not exist. A path that is outside or protected is refused,
// and so is the run's journal.
//
// Confinement does not rest on this: every access goes through [os.Root].
func (c *call) resolve(name string) (string, error) {
	// The time to judge a path grows with the square of its length.
	if len(name) > disk.MaxPath {
		return "", errors.New("the path is too long; give a shorter one")
	}
	c.asked = cmp.Or(name, ".")
	if filepath.VolumeName(name) == "" && !strings.HasPrefix(filepath.ToSlash(name), "/") {
		name = c.dir + string(filepath.Separator) + name
	}
	// A link with a protected name is refused wherever it leads.
	written, _ := c.belowRoot(filepath.Clean(name))
	target, outside := c.belowRoot(disk.Resolve(name))
	if err := cmp.Or(c.checkProtected(written), outside); err != nil {
		return "", err
	}
	spelt := "."
	for part := range strings.SplitSeq(target, "/") {
		switch info, err := c.root.Lstat(path.Join(spelt, part)); {
		case errors.Is(err, fs.ErrNotExist), part == ".":
		case err != nil:
			return "", err
		case info.Mode()&fs.ModeSymlink != 0:
			return "", errors.New("its symbolic links go round in a circle")
		default:
			part = c.spelling(spelt, part, info)
		}
		spelt = path.Join(spelt, part)
	}
	if c.ownJournal(spelt) {
		return "", errJournal
	}
	return spelt, c.checkProtected(spelt)
}

// belowRoot returns the way from the root to a clean absolute path. The root has many
// spellings of its own, so it is known by identity.
func (c *call) belowRoot(name string) (string, error) {
	root, err := c.root.Stat(".")
	for above := name; err == nil; above = filepath.Dir(above) {
		if info, err := os.Stat(above); err == nil && os.SameFile(info, root) {
			below, err := filepath.Rel(above, name)
			return filepath.ToSlash(below), err
		}
		if above == filepath.Dir(above) {
			err = errOutside
		}
	}
	return "", err
}

// spelling returns the name under which dir lists the file that was found as
// name. They differ where the file system ignores case or Unicode form, or has
// short names.
func (c *call) spelling(dir, name string, info fs.FileInfo) string {
	d, err := c.root.Open(dir)
	if err != nil {
		return name
	}
	defer func() { _ = d.Close() }()
	names, _ := d.Readdirnames(0) // With fewer names, it stays as it was found.
	if slices.Contains(names, name) {
		return name
	}
	for _, listed := range names {
		// A staged file shares its identity with a new file for a moment.
		if other, err := c.root.Lstat(path.Join(dir, listed)); err == nil && os.SameFile(info, other) && !staged(listed) {
			return listed
		}
	}
	return name
}

// resolveFile is resolve for a name that must be a file's.
func (c *call) resolveFile(name string) (string, error) {
	if name == "" {
		return "", errors.New("path is empty; give the path of a file")
	}
	if os.IsPathSeparator(name[len(name)-1]) {
		return "", errors.New("a path that ends in a slash names a folder; give the path of a file")
	}
	return c.resolve(name)
}

// open opens a regular file, and never waits for a pipe or a device.
func (c *call) open(name string, flag int) (*os.File, fs.FileInfo, error) {
	info, err := c.root.Stat(name)
	if err = regular(info, err); err != nil {
		return nil, nil, err
	}
	f, err := c.root.OpenFile(name, flag|nonblocking, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err = f.Stat()
	if err = regular(info, err); err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

func regular(info fs.FileInfo, err error) error {
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a folder; use list_files to see what it holds")
	case !info.Mode().IsRegular():
		return errors.New("it is a pipe, socket or device, and only regular files can be used")
	}
	return nil
}

// cause drops the system call and the paths from an error of the file system.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
