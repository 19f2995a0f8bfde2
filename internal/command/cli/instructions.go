package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// withInstructions adds the text of each file, which is looked up in dir, to a
// system prompt. A text that the prompt holds already, as on resume, is not added twice.
func withInstructions(system, dir string, names []string) (string, error) {
	for _, path := range names {
		if path == "" {
			return "", errors.New("--instructions: the file's name is empty")
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("--instructions: %w", err)
		}
		content := strings.ToValidUTF8(string(text.Decode(data)), "\uFFFD")
		if strings.Contains(content, "\x00") {
			return "", fmt.Errorf("--instructions: %s is not a text file", path)
		}
		content = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content))
		if !strings.Contains("\n\n"+system+"\n\n", "\n\n"+content+"\n\n") {
			system = strings.TrimSpace(system + "\n\n" + content)
		}
	}
	return system, nil
}
