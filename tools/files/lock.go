package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/filelock"
)

// locks are shared by the process, so that tools on the same or nested folders
// exclude each other. Two files seldom share one, and then only take turns.
var locks = func() (all [256]chan struct{}) {
	for i := range all {
		all[i] = make(chan struct{}, 1)
	}
	return all
}()

// longestWait is for another process's write, if the call has no timeout.
const longestWait = time.Hour

// locked runs write while nobody else who uses this package can write name.
func (c *call) locked(ctx context.Context, name string, write func() error) error {
	// A file that is yet to be made has no spelling on disk to agree on.
	key := strings.ToLower(filepath.Join(c.dir, name))
	lock := locks[byte(crc32.ChecksumIEEE([]byte(key)))]
	select {
	case lock <- struct{}{}:
		defer func() { <-lock }()
	case <-ctx.Done():
		return fmt.Errorf("gave up waiting for another write to it: %w", ctx.Err())
	}

	// Other processes are kept out by a lock on the parent folder, which needs
	// no lock file and, unlike the file, is not replaced by a write.
	parent, err := c.root.Open(path.Dir(name))
	if err != nil {
		return err
	}
	defer func() { _ = parent.Close() }()
	// A system that cannot lock a folder is used without that.
	if err := filelock.Wait(ctx, parent, longestWait); errors.Is(err, filelock.ErrHeld) {
		return fmt.Errorf("gave up waiting for the lock on its folder: %w", cmp.Or(ctx.Err(), err))
	}
	if err := write(); err != nil {
		return err
	}
	// The write is done, also on a system that cannot sync a folder.
	_ = parent.Sync()
	return nil
}
