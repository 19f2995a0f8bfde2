package files

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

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
	best, err := c.listLevels(ctx, start, 1, pageSize)
	switch {
	case err != nil:
		return "", err
	case best.full:
		best.remark(fmt.Sprintf("Only the first %d entries are shown. Use grep to find a file by what it holds.", best.lines))
		return best.String(), nil
	case best.lines == 0:
		best.remark("The folder is empty, or holds only ignored or protected files.")
		return best.String(), nil
	}
	for levels := 1; ; levels++ {
		deeper, err := c.listLevels(ctx, start, levels+1, max(maxListed, best.lines))
		switch {
		case err != nil:
			return "", err
		case deeper.full:
			best.remark(fmt.Sprintf("Listed %s deep. To see more, call list_files with one of these folders.", text.Count(levels, "level")))
			return best.String(), nil
		case deeper.lines == best.lines:
			return deeper.String(), nil
		}
		best = deeper
	}
}

func (c *call) listLevels(ctx context.Context, start string, levels, maxLines int) (*page, error) {
	p := &page{maxLines: maxLines}
	unreadable, err := c.walk(ctx, start, func(name string, mode fs.FileMode) error {
		if mode.IsDir() {
			name += "/"
		}
		if !p.add(text.Line(name)) {
			return fs.SkipAll
		}
		if strings.Count(strings.TrimPrefix(name, start+"/"), "/") == levels && mode.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	p.admit(unreadable)
	return p, err
}
