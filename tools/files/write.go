package files

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/registry"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

const (
	createDescription = "Create a new text file, and any folders that it needs. It fails if the file exists."
	appendDescription = "Add text to the end of a text file, starting on a new line."
)

var errAlreadyMade = errors.New("this change has already been made, so it was not made again")

type createArguments struct {
	Path    string `json:"path" jsonschema_description:"Path of the new file, relative to the working folder."`
	Content string `json:"content" jsonschema_description:"The whole text of the file."`
}

type appendArguments struct {
	Path    string `json:"path" jsonschema_description:"Path of the file, relative to the working folder."`
	Content string `json:"content" jsonschema_description:"The text to add."`
}

func (c *call) create(ctx context.Context, in createArguments) (string, error) {
	name, err := c.resolveFile(in.Path)
	if err != nil {
		return "", err
	}
	if err := c.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return "", err
	}
	err = c.locked(ctx, name, func() error {
		if err := c.absent(name); err != nil {
			return c.createdBefore(name, in.Content, err)
		}
		return c.commit(ctx, name, []byte(in.Content), nil)
	})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Created %s (%s).", text.Line(name), text.Count(len(in.Content), "byte")), nil
}

// maxQuotedFile is the size in bytes of the largest file that an error quotes whole.
const maxQuotedFile = 200

// createdBefore words the refusal to create a file that exists. If this run made it, the
// model most likely wants to correct it, so a short file is shown with the edit that does.
func (c *call) createdBefore(name, content string, refusal error) error {
	file, err := c.load(name)
	if err != nil || file.known.Right != registry.Created || file.shown == "" || file.shown == content || max(len(file.shown), len(content)) > maxQuotedFile {
		return refusal
	}
	if file.known.Forgotten() {
		c.note(name, file.known.ShownIn(c.inv.Step, file.hash))
	}
	return fmt.Errorf("it already exists. To replace its text, call edit_file with "+
		`{"path": %s, "old_string": %s, "new_string": %s}`, spellOut(name, name), spellOut(file.shown, file.shown), spellOut(content, content))
}

func (c *call) append(ctx context.Context, in appendArguments) (string, error) {
	if in.Content == "" {
		return "", errors.New("content is empty; give the text to add")
	}
	var name string
	err := c.rewrite(ctx, in.Path, func(file loaded) ([]byte, error) {
		name = file.name
		if err := file.unseen(); err != nil {
			return nil, readFirst(err)
		}
		if c.inv.Recheck && strings.Contains(file.shown, file.withLF(in.Content)) {
			return nil, errAlreadyMade
		}
		return file.appended(in.Content)
	})
	if err != nil {
		return "", err
	}
	lines := strings.Count(strings.TrimSuffix(in.Content, "\n"), "\n") + 1
	return fmt.Sprintf("Appended %s to %s.", text.Count(lines, "line"), text.Line(name)), nil
}
