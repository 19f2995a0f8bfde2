package files

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

const (
	listDescription = "List the files and folders below a folder, one path on each line. Folders end in a slash. " +
		"What .gitignore names is left out."

	// maxListed bounds a listing of several levels. One level may fill a page.
	maxListed = 1000
)

type listArguments struct {
	Path string `json:"path,omitempty" jsonschema_description:"The folder to list. Leave it out for the whole working folder."`
}

// list shows as many whole levels as fit, so that one large folder cannot
// push its neighbours off the page.
func (c *call) list(ctx context.Context, in listArguments) (string, error) {
	start, err := c.resolve(in.Path)
	if err != nil {
		return "", err
	}
	best, deeper, err := c.listLevels(ctx, start, 1, pageSize)
	if err != nil {
		return "", err
	}
	switch {
	case best.full:
		best.remark(fmt.Sprintf("Only the first %d entries are shown. Use grep to find a file by what it holds.", best.lines))
		return best.String(), nil
	case best.lines == 0:
		best.remark("The folder is empty, or holds only ignored or protected files.")
	}
	for levels := 1; deeper; levels++ {
		var p *page
		if p, deeper, err = c.listLevels(ctx, start, levels+1, maxListed); err != nil {
			return "", err
		}
		if p.full {
			best.remark(fmt.Sprintf("Listed %s deep. To see more, call list_files with one of these folders.", text.Count(levels, "level")))
			break
		}
		best = p
	}
	return best.String(), nil
}

// listLevels also reports whether it left a folder unopened.
func (c *call) listLevels(ctx context.Context, start string, levels, maxLines int) (p *page, deeper bool, err error) {
	p = &page{maxLines: maxLines}
	w := walker{call: c, visit: func(name string, mode fs.FileMode, depth int) error {
		if mode.IsRegular() && c.ownJournal(name) {
			return nil
		}
		if mode.IsDir() {
			name += "/"
		}
		if !p.add(text.Line(name)) {
			return fs.SkipAll
		}
		if mode.IsDir() && depth == levels {
			deeper = true
			return fs.SkipDir
		}
		return nil
	}}
	err = w.walk(ctx, start)
	w.admit(p)
	return p, deeper, err
}
