package files

import (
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

// write is the new content of a file, and what the registry is to say of it.
type write struct {
	name          string
	data          []byte
	replaces      fs.FileInfo // nil for a new file
	during, after registry.Entry
	// publish makes the staged file visible under name, in one step.
	publish func(stage string) error
}

// commit stages w, records that it is under way, and publishes it. If it fails,
// the file and the registry are as they were. The caller holds the lock.
func (c *call) commit(ctx context.Context, w write) error {
	stage := c.stagePath(w.name, w.replaces == nil)
	// A crash may have left one.
	_ = c.root.Remove(stage)
	defer func() { _ = c.root.Remove(stage) }()
	if err := c.stage(stage, w); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	key := notePrefix + w.name
	if c.inv.WriteAhead != nil {
		c.notes = map[string]string{key: c.inv.Notes[key]}
		if err := c.inv.WriteAhead(map[string]string{key: w.during.String()}); err != nil {
			// Joined as text, so that failure does not take it for the file's own error.
			return errors.New("nothing was written, because the write could not be recorded: " + err.Error())
		}
	}
	if err := w.publish(stage); err != nil {
		return err
	}
	c.notes = map[string]string{key: w.after.String()}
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

func (c *call) stage(stage string, w write) error {
	mode := fs.FileMode(0o666)
	if w.replaces != nil {
		mode = 0o600
	}
	f, err := c.root.OpenFile(stage, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(w.data)
	if err == nil && w.replaces != nil {
		copyOwner(f, w.replaces)
		err = f.Chmod(w.replaces.Mode())
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// writeNew makes a file that must not exist.
func (c *call) writeNew(ctx context.Context, name string, data []byte) error {
	absent := func() error {
		_, err := c.root.Lstat(name)
		if err == nil {
			return errExists
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	publish := func(stage string) error {
		// Unlike a rename, a link cannot replace a file that has just appeared.
		if c.root.Link(stage, name) == nil {
			return nil
		}
		if err := absent(); err != nil {
			return err
		}
		// The file system has no hard links.
		return c.root.Rename(stage, name)
	}
	if err := c.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	return c.locked(ctx, name, func() error {
		if err := absent(); err != nil {
			return err
		}
		hashes := []string{hashOf(data)}
		return c.commit(ctx, write{
			name: name, data: data, publish: publish,
			during: registry.Entry{Right: rightCreating, Hashes: hashes},
			after:  registry.Entry{Right: registry.Created, Hashes: hashes},
		})
	})
}

// loaded is a file that is about to be replaced, and what the run knows of it.
type loaded struct {
	document
	name  string
	hash  string
	known registry.Entry
}

// rewrite replaces a file by what change makes of it, if files.writable allows
// that. It is for change to refuse a file that the run has not seen as it is.
func (c *call) rewrite(ctx context.Context, asked string, change func(loaded) ([]byte, error)) error {
	name, err := c.resolveFile(asked)
	if err != nil {
		return err
	}
	return c.locked(ctx, name, func() error {
		old, info, err := c.load(name)
		if err != nil {
			return err
		}
		if err := c.checkFrozen(name, info); err != nil {
			return err
		}
		oldHash := hashOf(old)
		doc, err := parseDocument(old)
		if err != nil {
			return err
		}
		known := c.lookUp(name, oldHash, info)
		if c.writable == Created && known.Right != registry.Created {
			return errNotCreated
		}
		data, err := change(loaded{doc, name, oldHash, known})
		if err != nil {
			return err
		}
		if len(data) > maxRewrite {
			return errTooLarge
		}
		newHash := hashOf(data)
		return c.commit(ctx, write{
			name: name, data: data, replaces: info,
			during:  registry.Entry{Right: known.Right, Hashes: []string{oldHash, newHash}},
			after:   registry.Entry{Right: known.Right, Hashes: []string{newHash}},
			publish: func(stage string) error { return c.replace(stage, name, oldHash) },
		})
	})
}

// load reads a file that is about to be replaced.
func (c *call) load(name string) ([]byte, fs.FileInfo, error) {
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

// replace renames stage to name, if name still has this hash. Staging and
// recording wait for the disk, which gave outside writers time.
func (c *call) replace(stage, name, hash string) error {
	now, _, err := c.load(name)
	if err != nil {
		return err
	}
	if hashOf(now) != hash {
		return readFirst(registry.ErrStale)
	}
	return c.root.Rename(stage, name)
}
