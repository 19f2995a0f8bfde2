package files

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

const (
	createDescription = "Create a new text file, and any folders that it needs. It fails if the file exists."
	editDescription   = "Replace old_string by new_string in a text file. old_string must match exactly, " +
		"spaces included and without line numbers, and must occur only once unless replace_all is true."
	appendDescription = "Add text to the end of a text file, starting on a new line."

	maxListedLines = 20
)

type createArguments struct {
	Path    string `json:"path" jsonschema_description:"Path of the new file, relative to the working folder."`
	Content string `json:"content" jsonschema_description:"The whole text of the file."`
}

type editArguments struct {
	Path       string `json:"path" jsonschema_description:"Path of the file, relative to the working folder."`
	OldString  string `json:"old_string" jsonschema_description:"The text to replace, with enough of the text around it to be unique."`
	NewString  string `json:"new_string" jsonschema_description:"The text to put in its place. Empty to delete it."`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema_description:"Set to true to replace every occurrence."`
}

type appendArguments struct {
	Path    string `json:"path" jsonschema_description:"Path of the file, relative to the working folder."`
	Content string `json:"content" jsonschema_description:"The text to add."`
}

func (c *call) create(ctx context.Context, in createArguments) (string, error) {
	name, err := c.resolveFile(in.Path)
	if err == nil {
		err = c.writeNew(ctx, name, []byte(in.Content))
	}
	if err != nil {
		return "", failure("create", in.Path, err)
	}
	return fmt.Sprintf("Created %s (%s).", text.Line(name), text.Count(len(in.Content), "byte")), nil
}

func (c *call) append(ctx context.Context, in appendArguments) (string, error) {
	if in.Content == "" {
		return "", errors.New("content is empty; give the text to add")
	}
	name, err := c.resolveFile(in.Path)
	if err == nil {
		err = c.rewrite(ctx, name, func(doc document) ([]byte, error) { return doc.appended(in.Content) })
	}
	if err != nil {
		return "", failure("append to", in.Path, err)
	}
	lines := strings.Count(strings.TrimSuffix(in.Content, "\n"), "\n") + 1
	return fmt.Sprintf("Appended %s to %s.", text.Count(lines, "line"), text.Line(name)), nil
}

func (c *call) edit(ctx context.Context, in editArguments) (string, error) {
	if in.OldString == "" {
		return "", errors.New("old_string is empty; give the text to replace, or use append_file to add text")
	}
	var done string
	name, err := c.resolveFile(in.Path)
	if err == nil {
		err = c.rewrite(ctx, name, func(doc document) ([]byte, error) {
			old, replacement := doc.withLF(in.OldString), doc.withLF(in.NewString)
			offsets, err := find(doc.shown, old, in.ReplaceAll)
			if err != nil {
				return nil, err
			}
			if old == replacement {
				return nil, errors.New("old_string and new_string are the same, line endings aside; put the changed text in new_string")
			}
			done = text.Count(len(offsets), "occurrence") + ", " + onLines(doc.shown, offsets)
			return doc.replaced(offsets, old, replacement)
		})
	}
	if err != nil {
		return "", failure("edit", in.Path, err)
	}
	return fmt.Sprintf("Edited %s: replaced %s.", text.Line(name), done), nil
}

// find returns the offsets at which old is to be replaced.
func find(shown, old string, all bool) ([]int, error) {
	var offsets []int
	for from := 0; ; {
		i := strings.Index(shown[from:], old)
		if i < 0 {
			break
		}
		offsets = append(offsets, from+i)
		from += i + len(old)
	}
	if len(offsets) == 0 {
		return nil, notFound(shown, old)
	}
	if all {
		return offsets, nil
	}
	if len(offsets) == 1 {
		// Two matches that overlap are as ambiguous as any.
		i := strings.Index(shown[offsets[0]+1:], old)
		if i < 0 {
			return offsets, nil
		}
		offsets = append(offsets, offsets[0]+1+i)
	}
	return nil, fmt.Errorf("old_string occurs %d times, %s; add some of the text around it to make it unique, or set replace_all to true",
		len(offsets), onLines(shown, offsets))
}

func notFound(shown, old string) error {
	squeeze := strings.NewReplacer(" ", "", "\t", "", "\n", "", "\u00a0", "").Replace
	if bare := squeeze(old); bare != "" && strings.Contains(squeeze(shown), bare) {
		return errors.New("old_string was not found, but text that differs only in spaces, tabs or line breaks was; read the file and copy it exactly")
	}
	if strings.Contains(norm.NFC.String(shown), norm.NFC.String(old)) {
		// Copying would not help a model that cannot see the difference.
		return errors.New("old_string was not found, but text that differs only in Unicode form (accents as separate characters) was; choose an old_string without the accented letters")
	}
	return errors.New("old_string was not found; read the file and copy the text exactly, without the line numbers")
}

// onLines returns "on line 3" or "on lines 3, 8".
func onLines(shown string, offsets []int) string {
	var numbers []string
	line, from := 1, 0
	for _, offset := range offsets {
		line, from = line+strings.Count(shown[from:offset], "\n"), offset
		if numbers = slices.Compact(append(numbers, strconv.Itoa(line))); len(numbers) > maxListedLines {
			numbers[maxListedLines] = "..."
			break
		}
	}
	if len(numbers) == 1 {
		return "on line " + numbers[0]
	}
	return "on lines " + strings.Join(numbers, ", ")
}
