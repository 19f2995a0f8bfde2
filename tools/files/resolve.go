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
)

const maxLinks = 40

var errOutside = errors.New("it is outside the working folder; use a path inside it, such as notes/todo.txt")

// resolve returns the one spelling of name that the registry and the locks use:
// relative to the root, with no symlink, and in the case that it has on disk.
// The file need not exist. A path that is outside or protected is refused,
// and so is the run's journal.
//
// Confinement does not rest on this: every access goes through [os.Root].
func (c *call) resolve(name string) (string, error) {
	c.asked = cmp.Or(name, ".")
	parts, err := c.split(name)
	if err != nil {
		return "", err
	}
	if err := c.checkProtected(path.Join(parts...)); err != nil {
		return "", err
	}
	target, err := c.follow(parts)
	if err != nil {
		return "", err
	}
	if c.ownJournal(target) {
		return "", errJournal
	}
	return target, c.checkProtected(target)
}

// split returns the parts of name; if it is absolute, those below the root.
func (c *call) split(name string) ([]string, error) {
	volume := filepath.VolumeName(name)
	parts := strings.Split(filepath.ToSlash(name[len(volume):]), "/")
	if !rooted(name) {
		return parts, nil
	}
	root, err := c.root.Stat(".")
	if err != nil {
		return nil, err
	}
	// The root has many spellings of its own, so it is known by identity.
	for i := 1; i <= len(parts); i++ {
		info, err := os.Stat(volume + strings.Join(parts[:i], "/") + "/")
		if err != nil {
			break
		}
		if os.SameFile(info, root) {
			return parts[i:], nil
		}
	}
	return nil, errOutside
}

func rooted(name string) bool {
	return filepath.VolumeName(name) != "" || strings.HasPrefix(filepath.ToSlash(name), "/")
}

// follow walks parts from the root as the system would.
func (c *call) follow(parts []string) (string, error) {
	at := "."
	for links := 0; len(parts) > 0; {
		part := parts[0]
		parts = parts[1:]
		next := path.Join(at, part)
		if !filepath.IsLocal(next) {
			return "", errOutside
		}
		info, err := c.root.Lstat(next)
		switch {
		case errors.Is(err, fs.ErrNotExist), part == "", part == ".", part == "..":
			at = next
		case err != nil:
			return "", err
		case info.Mode()&fs.ModeSymlink == 0:
			at = path.Join(at, c.spelling(at, part, info))
		default:
			links++
			if links > maxLinks {
				return "", errors.New("its symbolic links go round in a circle")
			}
			link, err := c.root.Readlink(next)
			if err != nil {
				return "", err
			}
			linked, err := c.split(link)
			if err != nil {
				return "", err
			}
			if rooted(link) {
				at = "."
			}
			parts = append(linked, parts...)
		}
	}
	return at, nil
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
	for {
		batch, err := d.Readdirnames(256)
		if slices.Contains(batch, name) {
			return name
		}
		if err != nil {
			break
		}
	}
	entries, _ := fs.ReadDir(c.root.FS(), dir)
	for _, entry := range entries {
		// A staged file shares its identity with a new file for a moment.
		if other, err := entry.Info(); err == nil && os.SameFile(info, other) && !staged(entry.Name()) {
			return entry.Name()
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
