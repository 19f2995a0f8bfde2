package files

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/registry"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

const (
	editDescription = "Replace old_string by new_string in a text file. old_string must match exactly, " +
		"spaces included and without line numbers, and must occur only once unless replace_all is true."

	maxListedLines = 20
)

type editArguments struct {
	Path       string `json:"path" jsonschema_description:"Path of the file, relative to the working folder."`
	OldString  string `json:"old_string" jsonschema_description:"The text to replace, with enough of the text around it to be unique."`
	NewString  string `json:"new_string" jsonschema_description:"The text to put in its place. Empty to delete it."`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema_description:"Set to true to replace every occurrence."`
}

func (c *call) edit(ctx context.Context, in editArguments) (string, error) {
	if in.OldString == "" {
		return "", errors.New("old_string is empty; give the text to replace, or use append_file to add text")
	}
	var done string
	err := c.rewrite(ctx, in.Path, func(file loaded) ([]byte, error) {
		old, replacement := file.withLF(in.OldString), file.withLF(in.NewString)
		// An edit that keeps its old text would find that again, and take effect twice.
		if c.inv.Recheck && strings.Contains(file.shown, replacement) && (strings.Contains(replacement, old) || !strings.Contains(file.shown, old)) {
			return nil, errAlreadyMade
		}
		offsets, err := c.placesToEdit(file, old, replacement, in.ReplaceAll)
		if err != nil {
			return nil, err
		}
		done = fmt.Sprintf("Edited %s: replaced %s, %s.", text.Line(file.name), text.Count(len(offsets), "occurrence"), onLines(file.shown, offsets))
		return file.replaced(offsets, old, replacement)
	})
	if err != nil {
		return "", err
	}
	return done, nil
}

// placesToEdit returns the offsets at which old is to be replaced, or a refusal
// that holds what the model needs to make its next call succeed.
func (c *call) placesToEdit(file loaded, old, replacement string, all bool) ([]int, error) {
	offsets := find(file.shown, old, all)
	unseen := file.unseen()
	if file.known.ShownBefore(c.inv.Step, file.hash) {
		unseen = nil
	}
	var ambiguous error
	if len(offsets) > 1 && !all {
		ambiguous = fmt.Errorf("old_string occurs %d times, %s; add some of the text around it to make it unique, or set replace_all to true",
			len(offsets), onLines(file.shown, offsets))
	}
	switch {
	case len(offsets) == 0:
		return nil, notFound(file.shown, old, errors.Is(unseen, registry.ErrStale))
	case old == replacement:
		return nil, errors.New("old_string and new_string are the same, line endings aside; put the changed text in new_string")
	case unseen == nil:
		return offsets, ambiguous
	}

	places := showPlaces(file.shown, offsets, len(old))
	if places.full {
		return nil, readFirst(unseen)
	}
	c.note(file.name, file.known.ShownIn(c.inv.Step, file.hash))
	if ambiguous != nil {
		return nil, fmt.Errorf("%w, and %w:\n%s", unseen, ambiguous, places)
	}
	return nil, fmt.Errorf("%w. The edit would change this text:\n%s\nThe file is not edited yet. Make the same edit_file call again, and it will work", unseen, places)
}

// find returns the offsets of old in shown. Unless all are to be replaced, two
// matches that overlap both count, since they are as ambiguous as any.
func find(shown, old string, all bool) []int {
	var offsets []int
	for from := 0; ; {
		i := strings.Index(shown[from:], old)
		if i < 0 {
			break
		}
		offsets = append(offsets, from+i)
		from += i + len(old)
	}
	if len(offsets) == 1 && !all {
		from := offsets[0] + 1
		if i := strings.Index(shown[from:], old); i >= 0 {
			offsets = append(offsets, from+i)
		}
	}
	return offsets
}

// showPlaces returns the numbered lines that hold size bytes at each offset,
// with the line before and the line after unless those are long. The page is
// full if a place did not fit.
func showPlaces(shown string, offsets []int, size int) *page {
	p := &page{maxLines: defaultLimit}
	var number, end int
	for line := range strings.Lines(shown) {
		number++
		start := end
		end += len(line)
		// A short line is shown also if a place touches the line before or after it.
		from, to := start, end
		if len(line) <= maxMatchedLine {
			from = strings.LastIndexByte(shown[:max(start-1, 0)], '\n') + 1
			next, _, _ := strings.Cut(shown[end:], "\n")
			to += len(next) + 1
		}
		next, _ := slices.BinarySearch(offsets, from-size+1)
		if next < len(offsets) && offsets[next] < to {
			p.add(fmt.Sprintf("%d\t%s", number, strings.TrimSuffix(line, "\n")))
		}
	}
	return p
}

// onLines returns "on line 3" or "on lines 3, 8".
func onLines(shown string, offsets []int) string {
	var numbers []string
	line, from := 1, 0
	for _, offset := range offsets {
		line += strings.Count(shown[from:offset], "\n")
		from = offset
		numbers = slices.Compact(append(numbers, strconv.Itoa(line)))
		if len(numbers) > maxListedLines {
			numbers[maxListedLines] = "..."
			break
		}
	}
	if len(numbers) == 1 {
		return "on line " + numbers[0]
	}
	return "on lines " + strings.Join(numbers, ", ")
}
