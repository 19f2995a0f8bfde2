package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
)

// attachFlag names the files that come with a prompt.
type attachFlag []string

func (f *attachFlag) bind(cmd *cobra.Command) {
	usage := fmt.Sprintf("send an image or PDF `file` of up to %d MiB with the prompt; repeatable", llm.MaxAttachment>>20)
	cmd.Flags().StringArrayVar((*[]string)(f), "attach", nil, usage)
}

// withPrompt reads the prompt, if args holds one, and the files.
func (f attachFlag) withPrompt(cmd *cobra.Command, args []string) (prompt string, attach fsm.Option, err error) {
	var attachments []llm.Attachment
	for _, path := range f {
		a, err := readAttachment(path)
		if err != nil {
			return "", nil, fmt.Errorf("--attach %s: %w", path, err)
		}
		attachments = append(attachments, a)
	}
	if len(args) > 0 {
		prompt, err = ReadPrompt(cmd, args[0])
	} else if len(f) > 0 {
		err = errors.New("--attach needs a PROMPT to come with")
	}
	return prompt, fsm.WithAttachments(attachments...), err
}

func readAttachment(path string) (llm.Attachment, error) {
	file, err := os.Open(path)
	if err != nil {
		return llm.Attachment{}, err
	}
	defer func() { _ = file.Close() }() // it was only read
	return llm.ReadAttachment(filepath.Base(path), file)
}
