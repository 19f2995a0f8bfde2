package files

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/registry"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

const (
	readDescription = "Read a text file. Each line is shown after its number and a tab, which are not part of the file. " +
		"A long file comes in pages, and each page says how to get the next. An image or PDF is shown as it is."

	defaultLimit = 2000
	// maxShownLine is as much as a page holds beside a number and a remark.
	maxShownLine = pageSize - 100
)

type readArguments struct {
	Path   string `json:"path" jsonschema_description:"Path of the file, relative to the working folder."`
	Offset int    `json:"offset,omitempty" jsonschema_description:"How many lines to skip. Leave it out to start at line 1."`
	Limit  int    `json:"limit,omitempty" jsonschema_description:"The most lines to show. Leave it out for 2000."`
}

func (c *call) read(ctx context.Context, in readArguments) (string, error) {
	if in.Offset < 0 || in.Limit < 0 {
		return "", errors.New("offset and limit cannot be negative; leave them out to read from the start")
	}
	name, err := c.resolveFile(in.Path)
	if err != nil {
		return "", err
	}
	f, info, err := c.open(name, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		// Whatever takes its place is not the file that this run made.
		c.note(name, registry.Entry{})
	}
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	// Some PDFs could be read as text, so the name counts as well as the content.
	named := slices.Contains(attachmentExtensions, strings.ToLower(path.Ext(name)))
	if named && info.Size() > llm.MaxAttachment {
		return "", fmt.Errorf("it has %d bytes, and an image or PDF can be shown only up to %d MiB", info.Size(), llm.MaxAttachment>>20)
	}
	shown, hash, err := textPage(ctx, f, in)
	if named || errors.Is(err, errBinary) {
		if a, err := llm.ReadAttachment(path.Base(name), io.NewSectionReader(f, 0, info.Size())); err == nil {
			c.attachments = append(c.attachments, a)
			return fmt.Sprintf("[Attached: %v]", a), nil
		}
	}
	if err == nil {
		c.note(name, c.lookUp(name, hash, info).Seen(hash))
	}
	return shown, err
}

var attachmentExtensions = []string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf"}

// textPage returns a page of a file and the hash of all of it. One pass gives both,
// so they are of the same bytes.
func textPage(ctx context.Context, f *os.File, in readArguments) (shown, hash string, err error) {
	p := page{maxLines: cmp.Or(in.Limit, defaultLimit)}
	sum := sha256.New()
	total := 0
	err = scanLines(ctx, io.TeeReader(f, sum), maxShownLine*utf8.UTFMax, func(number int, line []byte, omitted int) bool {
		total = number
		if total > in.Offset && !p.full {
			p.add(numbered(total, showStrays(string(line)), omitted))
		}
		return true
	})
	switch {
	case err != nil:
		return "", "", err
	case total == 0:
		p.remark("The file is empty.")
	case in.Offset >= total:
		return "", "", fmt.Errorf("offset %d is past its end: it has %s; use a smaller offset", in.Offset, text.Count(total, "line"))
	case p.full:
		next := in.Offset + p.lines
		p.remark(fmt.Sprintf("Lines %d-%d of %d. For the next page, call read_file with offset=%d.", in.Offset+1, next, total, next))
	}
	return p.String(), fmt.Sprintf("%x", sum.Sum(nil)), nil
}

func numbered(number int, line string, omitted int) string {
	if len(line) > maxShownLine {
		line = environ.Secrets().Hide(line) // A part of a secret would not be recognised.
	}
	shown := line[:text.WordStart(line, len(text.Head(line, maxShownLine)))]
	omitted += len(line) - len(shown)
	if omitted > 0 {
		shown += fmt.Sprintf("[... %d more bytes on this line; grep can search them]", omitted)
	}
	return fmt.Sprintf("%d\t%s", number, shown)
}
