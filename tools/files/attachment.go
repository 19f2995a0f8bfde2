package files

import (
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/llm"
)

var attachmentExtensions = []string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf"}

// namedAsAttachment reports whether a file's extension is that of an image or PDF.
// Such a file is attached even if it could be read as text, as some PDFs can.
func namedAsAttachment(name string) bool {
	return slices.Contains(attachmentExtensions, strings.ToLower(path.Ext(name)))
}

// attach adds a file to the call's output if it holds an image or PDF that is not too
// large, and returns the text that goes with it. It leaves the file's offset alone.
func (c *call) attach(name string, f *os.File, size int64) (caption string, ok bool) {
	a, err := llm.ReadAttachment(path.Base(name), io.NewSectionReader(f, 0, size))
	if err != nil {
		return "", false
	}
	c.attachments = append(c.attachments, a)
	return fmt.Sprintf("[Attached: %v]", a), true
}
