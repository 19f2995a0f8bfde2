package files

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/llm"
)

var attachmentExtensions = []string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf"}

// attach adds a file to the call's output if both its name and its content are
// those of an image or PDF, and returns the text that goes with it. For any other
// file it returns "", and leaves f to be read as text.
func (c *call) attach(name string, f *os.File, size int64) (string, error) {
	if !slices.Contains(attachmentExtensions, strings.ToLower(path.Ext(name))) {
		return "", nil
	}
	if size > llm.MaxAttachment {
		return "", fmt.Errorf("it has %d bytes, and an image or PDF can be shown only up to %d MiB", size, llm.MaxAttachment>>20)
	}
	data, err := io.ReadAll(io.NewSectionReader(f, 0, size))
	if err != nil {
		return "", err
	}
	if a, err := llm.ReadAttachment(path.Base(name), bytes.NewReader(data)); err == nil {
		c.attachments = append(c.attachments, a)
		return fmt.Sprintf("[Attached: %v]", a), nil
	}
	return "", nil
}
