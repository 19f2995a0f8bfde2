package files

import (
	"context"
	"io/fs"
	"path"
)

// walk visits what lies below a folder in the order of its names, or the one file that
// start names, even if start is itself ignored. It passes over what is ignored or
// protected and over the run's journal, and follows no symlink. The visitor may return
// [fs.SkipDir] for a folder, or [fs.SkipAll]. Walk counts the folders that it could not read.
func (c *call) walk(ctx context.Context, start string, visit func(name string, mode fs.FileMode) error) (unreadable int, err error) {
	rulesIn := map[string]ignoreRules{path.Dir(start): c.rulesAbove(start)}
	err = fs.WalkDir(c.root.FS(), start, func(name string, entry fs.DirEntry, err error) error {
		rules := rulesIn[path.Dir(name)]
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && name == start:
			return err
		case err != nil:
			unreadable++
			return nil
		case name == start && entry.IsDir():
		case name == start, c.shows(name, entry, rules):
			err = visit(name, entry.Type())
		case entry.IsDir():
			return fs.SkipDir
		}
		if err == nil && entry.IsDir() {
			rulesIn[name] = c.withRulesOf(name, rules)
		}
		return err
	})
	return unreadable, err
}

// shows reports whether the model may learn of an entry that it has not named.
func (c *call) shows(name string, entry fs.DirEntry, rules ignoreRules) bool {
	if staged(entry.Name()) || rules.ignores(name, entry.IsDir()) || c.checkProtected(name) != nil {
		return false
	}
	return !entry.Type().IsRegular() || !c.ownJournal(name)
}
