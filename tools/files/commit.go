package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/registry"
)

const (
	// maxRewrite bounds the files that are held in memory to be changed.
	maxRewrite = 64 << 20

	stagePrefix = ".agentfsm-"
	stageSuffix = ".tmp"
)

var (
	errExists   = errors.New("it already exists; to change it, use edit_file or append_file")
	errTooLarge = fmt.Errorf("the file tools change no file of more than %d MiB; use a smaller file", maxRewrite>>20)
)

// commit gives a file new content: it stages that, records that the write is under way,
// and publishes it in one step. If it fails, the file and the registry are as they were.
// Old is nil for a new file. The caller holds the lock.
func (c *call) commit(ctx context.Context, name string, data []byte, old *loaded) error {
	hash := hashOf(data)
	during := registry.Entry{Right: rightCreating, Hashes: []string{hash}}
	after := registry.Entry{Right: registry.Created, Hashes: []string{hash}}
	if old != nil {
		during = registry.Entry{Right: old.known.Right, Hashes: []string{old.hash, hash}}
		after.Right = old.known.Right
	}
	stage := c.stagePath(name, old == nil)
	// A crash may have left one.
	_ = c.root.Remove(stage)
	defer func() { _ = c.root.Remove(stage) }()
	if err := cmp.Or(c.stage(stage, data, old), ctx.Err()); err != nil {
		return err
	}
	key := registry.NotePrefix + name
	if c.inv.WriteAhead != nil {
		c.notes = map[string]string{key: c.inv.Notes[key]}
		if err := c.inv.WriteAhead(map[string]string{key: during.String()}); err != nil {
			// Joined as text, so that it is not taken for the file's own error.
			return errors.New("nothing was written, because the write could not be recorded: " + err.Error())
		}
	}
	if err := c.publish(stage, name, old); err != nil {
		return err
	}
	c.notes = map[string]string{key: after.String()}
	return nil
}

// stagePath is the same after a resume, so that a run finds what it left.
func (c *call) stagePath(name string, creating bool) string {
	id := hashOf(fmt.Appendf(nil, "%q %q %t", c.inv.RunID, path.Base(name), creating))
	return path.Join(path.Dir(name), stagePrefix+id[:16]+stageSuffix)
}

func staged(base string) bool {
	return strings.HasPrefix(base, stagePrefix) && strings.HasSuffix(base, stageSuffix)
}

func (c *call) stage(stage string, data []byte, old *loaded) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = 0o600
	}
	f, err := c.root.OpenFile(stage, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err == nil && old != nil {
		copyOwner(f, old.info)
		err = f.Chmod(old.info.Mode())
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// publish puts the staged file in place, unless an outside writer has got in first.
// Staging and recording wait for the disk, which gave such writers time.
func (c *call) publish(stage, name string, old *loaded) error {
	if old == nil {
		// Unlike a rename, a link cannot replace a file that has just appeared.
		if c.root.Link(stage, name) == nil {
			return nil
		}
		if err := c.absent(name); err != nil {
			return err
		}
		// The file system has no hard links.
	} else if now, _, err := c.readWhole(name); err != nil || hashOf(now) != old.hash {
		return cmp.Or(err, readFirst(registry.ErrStale))
	}
	return c.root.Rename(stage, name)
}

func (c *call) absent(name string) error {
	if _, err := c.root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, errExists)
	}
	return nil
}

// rewrite replaces a file by what change makes of it, if files.writable allows
// that. It is for change to refuse a file that the run has not seen as it is.
func (c *call) rewrite(ctx context.Context, asked string, change func(loaded) ([]byte, error)) error {
	name, err := c.resolveFile(asked)
	if err != nil {
		return err
	}
	return c.locked(ctx, name, func() error {
		old, err := c.load(name)
		if err != nil {
			return err
		}
		if c.writable != Read && old.known.Right != registry.Created {
			return errNotCreated
		}
		data, err := change(old)
		if err != nil || len(data) > maxRewrite {
			return cmp.Or(err, errTooLarge)
		}
		return c.commit(ctx, name, data, &old)
	})
}

// loaded is a file that is about to be replaced, and what the run knows of it.
type loaded struct {
	document
	name, hash string
	info       fs.FileInfo
	known      registry.Entry
}

func (c *call) load(name string) (loaded, error) {
	data, info, err := c.readWhole(name)
	if err != nil {
		return loaded{}, err
	}
	doc, err := parseDocument(data)
	hash := hashOf(data)
	return loaded{doc, name, hash, info, c.lookUp(name, hash, info)}, cmp.Or(c.checkFrozen(name, info), err)
}

// readWhole reads a file that we may replace.
func (c *call) readWhole(name string) ([]byte, fs.FileInfo, error) {
	// A rename would succeed on a file that we may not write, so ask to write.
	f, info, err := c.open(name, os.O_RDWR)
	if err == nil {
		defer func() { _ = f.Close() }()
	}
	switch {
	case errors.Is(err, fs.ErrPermission), err == nil && info.Mode().Perm()&0o222 == 0:
		return nil, nil, errors.New("it is read-only; leave it, or ask the user to make it writable")
	case err != nil:
		return nil, nil, err
	case info.Size() > maxRewrite:
		return nil, nil, errTooLarge
	}
	// If it has grown past the limit meanwhile, its hash will not match.
	data, err := io.ReadAll(io.LimitReader(f, maxRewrite+1))
	return data, info, err
}
