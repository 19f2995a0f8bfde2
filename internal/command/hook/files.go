package hook

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/registry"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

// checkWrite holds a call to the file registry's rule, and returns the text that
// denies it, if any. As with our own file tools, that text is the call's error.
func (r *run) checkWrite(c *openCall) (denial string) {
	client := r.hook.Client
	if !slices.Contains(client.writers, c.Call.Name) {
		return ""
	}
	path := r.resolve(pathOf(c.Call))
	hash, err := fingerprint(path)
	if err != nil {
		// There is nothing to overwrite, or the tool will fail by itself.
		c.Creates = errors.Is(err, os.ErrNotExist)
		return ""
	}
	err = r.lookUp(path).MayWrite(hash, r.config.Files.Writable == registry.Created)
	if err == nil {
		return ""
	}
	if r.hook.Watch {
		r.report(fmt.Sprintf("the file registry would deny %s of %s: %v", c.Call.Name, path, err))
		return ""
	}
	advice := fmt.Sprintf("Read it with %s, then redo your change.", client.readers[0])
	if errors.Is(err, registry.ErrNotCreated) {
		advice = `The setting files.writable is "created": write a new file, or ask the user to set it to "read".`
	}
	return fmt.Sprintf("%s was not written: %v. %s", text.Line(path), err, advice)
}

// register notes the files that the model has seen by a call that has just ended.
func (r *run) register(c *openCall) error {
	client := r.hook.Client
	if c.Result.IsError || !slices.Contains(client.readers, c.Call.Name) && !slices.Contains(client.writers, c.Call.Name) {
		return nil
	}
	names := []string{pathOf(c.Call)}
	if c.Call.Name == "read_many_files" {
		// Its arguments are patterns, and its result has a heading for each file.
		names = nil
		for _, heading := range regexp.MustCompile(`(?m)^--- (.+) ---$`).FindAllStringSubmatch(resultOf(r.event.Response).Text, -1) {
			names = append(names, heading[1])
		}
	}
	for _, name := range names {
		path := r.resolve(name)
		hash, err := fingerprint(path)
		if err != nil {
			continue
		}
		entry := r.lookUp(path)
		if c.Creates {
			entry.Right = registry.Created
		}
		if err := os.WriteFile(r.entryPath(path), []byte(entry.Seen(hash).String()), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) lookUp(path string) registry.Entry {
	data, _ := os.ReadFile(r.entryPath(path)) // a file with no entry has not been seen
	return registry.Parse(string(data))
}

func (r *run) entryPath(path string) string {
	return filepath.Join(r.store.side, shortHash([]byte(path)))
}

// pathOf returns the file that a call of a file tool names.
func pathOf(c llm.Call) string {
	var args struct {
		File     string `json:"file_path"`
		Notebook string `json:"notebook_path"`
		Absolute string `json:"absolute_path"` // earlier versions of Gemini CLI
	}
	_ = json.Unmarshal([]byte(c.Args), &args) // the client refuses arguments that do not fit
	return cmp.Or(args.File, args.Notebook, args.Absolute)
}

// resolve returns the one name of a file, however a call spells it.
func (r *run) resolve(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.event.Cwd, path)
	}
	resolved, err := filepath.EvalSymlinks(filepath.Clean(path))
	if err != nil {
		return path
	}
	return resolved
}

// maxHashed is the size above which a file is known by its size and time, so that
// to read a few lines of a huge log stays quick.
const maxHashed = 32 << 20

func fingerprint(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > maxHashed:
		return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano()), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), errors.Join(err, file.Close())
}
