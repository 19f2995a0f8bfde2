package files

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// walker visits what lies below a folder in the order of its names. It passes
// over what is ignored or protected, and follows no symlink. It is for the
// visitor to pass over the run's journal, since that takes opening a file.
type walker struct {
	*call
	// visit is told the depth, from 1. It may return [fs.SkipDir] for a folder,
	// or [fs.SkipAll].
	visit      func(name string, mode fs.FileMode, depth int) error
	unreadable int
}

// walk starts at a file or folder, even if that is itself ignored.
func (w *walker) walk(ctx context.Context, start string) error {
	info, err := w.root.Stat(start)
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = w.descend(ctx, start, w.rulesAbove(start), 1)
	} else {
		err = w.visit(start, info.Mode(), 0)
	}
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

// rulesAbove returns the rules of the folders that lead to start. Whoever names
// an ignored folder wants to see inside, so the rules that hide it are dropped.
func (w *walker) rulesAbove(start string) (rules ignoreRules) {
	if start == "." {
		return nil
	}
	dir := "."
	for part := range strings.SplitSeq(start, "/") {
		rules = w.rulesIn(dir, rules)
		dir = path.Join(dir, part)
		if rules.ignores(dir, true) {
			rules = nil
		}
	}
	return rules
}

func (w *walker) descend(ctx context.Context, dir string, outer ignoreRules, depth int) error {
	entries, err := fs.ReadDir(w.root.FS(), dir)
	if err != nil {
		if depth == 1 {
			return err
		}
		w.unreadable++
	}
	rules := w.rulesIn(dir, outer)
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		name := path.Join(dir, entry.Name())
		if staged(entry.Name()) || rules.ignores(name, entry.IsDir()) || w.checkProtected(name) != nil {
			continue
		}
		err := w.visit(name, entry.Type(), depth)
		if err == nil && entry.IsDir() {
			err = w.descend(ctx, name, rules, depth+1)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

// admit says on p what the walk had to leave out.
func (w *walker) admit(p *page) {
	if w.unreadable > 0 {
		p.remark(text.Count(w.unreadable, "path") + " could not be read.")
	}
}
