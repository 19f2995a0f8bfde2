package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/disk"
	"github.com/agentfsm/agentfsm/internal/base/wholefile"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
)

// Installation is our entries in a client's settings.
type Installation struct {
	Client  *Client
	Program string   // the path of this program, or its name on the PATH
	Flags   []string // what follows "hook CLIENT" in the command
	Checks  int      // how many checks a stop can run
}

// SettingsFile returns the path of the user's settings, or of those of the project
// in the working folder.
func (c *Client) SettingsFile(project bool) (string, error) {
	switch {
	case project:
		return filepath.Abs(filepath.Join(c.folder, c.file))
	case os.Getenv(c.folderEnv) != "":
		return filepath.Abs(filepath.Join(os.Getenv(c.folderEnv), c.file))
	case os.Getenv(c.homeEnv) != "":
		return filepath.Abs(filepath.Join(os.Getenv(c.homeEnv), c.folder, c.file))
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, c.folder, c.file), err
}

// IsUsers reports whether path leads to the user's own settings, as those of a
// project in the home folder do.
func (c *Client) IsUsers(path string) bool {
	users, _ := c.SettingsFile(false)
	return disk.Resolve(path) == disk.Resolve(users)
}

// projectFolder returns the nearest folder, from where the session began upwards, that
// has project settings of the client, or else where it began. A client that is started
// in a subfolder still finds them, and a check in them is meant for the top of the project.
func (c *Client) projectFolder(cwd string) string {
	dir := cmp.Or(os.Getenv(c.projectEnv), cwd)
	for at := dir; at != filepath.Dir(at); at = filepath.Dir(at) {
		path := filepath.Join(at, c.folder, c.file)
		if _, err := os.Stat(path); err == nil && !c.IsUsers(path) {
			return at
		}
	}
	return dir
}

// JSON returns settings that hold nothing but our entries.
func (in Installation) JSON() ([]byte, error) { return in.edited(nil, in.entries()) }

// Install puts our entries into the settings at path, in place of any that we put
// there before. It reports whether the file changed.
func (in Installation) Install(path string) (changed bool, err error) {
	return in.write(path, in.entries())
}

// Uninstall takes our entries out of the settings at path. It reports whether
// there were any.
func (in Installation) Uninstall(path string) (changed bool, err error) { return in.write(path, nil) }

// write replaces the file, which need not exist. A reader sees the old one or the new.
func (in Installation) write(path string, wanted map[string]handler) (changed bool, err error) {
	mode := fs.FileMode(0o600)
	var old []byte
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.Mode().IsRegular():
		return false, fmt.Errorf("%s is not a regular file", path)
	case err == nil:
		mode = info.Mode().Perm()
		old, err = os.ReadFile(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	data, err := in.edited(old, wanted)
	if err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	if bytes.Equal(data, old) {
		return false, nil
	}
	return true, wholefile.Replace(disk.Resolve(path), data, mode)
}

// entries returns our handler for each event.
func (in Installation) entries() map[string]handler {
	entries := map[string]handler{}
	for name, k := range in.Client.events {
		h := handler{Type: "command", Command: in.command()}
		if k == beforeStop {
			// A client that gives up on the hook lets the agent stop unchecked. The one
			// check more is for that of a phase.
			h.Timeout = int64((time.Duration(in.Checks+1)*perform.CheckTimeout + time.Minute) / in.Client.timeUnit)
		}
		entries[name] = h
	}
	return entries
}

// command returns a line that a POSIX shell and PowerShell read alike.
func (in Installation) command() string {
	line := shellWord(filepath.ToSlash(in.Program))
	// PowerShell takes a quoted word for a text, unless it is told to run it. Claude
	// Code has a POSIX shell on Windows too.
	if runtime.GOOS == "windows" && !in.Client.shared && strings.HasPrefix(line, "'") {
		line = "& " + line
	}
	line += " hook " + in.Client.Name
	for _, word := range in.Flags {
		// PowerShell joins the quoted parts of a word only if the first has no quotes.
		if strings.ContainsAny(word, singleQuotes) {
			line += "=" + shellWord(word)
		} else {
			line += " " + shellWord(word)
		}
	}
	return line
}

// singleQuotes all end a quoted text in PowerShell.
const singleQuotes = "'‘’‚‛"

func shellWord(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=+"
	if s != "" && strings.Trim(s, plain) == "" {
		return s
	}
	return "'" + regexp.MustCompile("["+singleQuotes+"]").ReplaceAllString(s, `'"$0"'`) + "'"
}

// owns reports whether a command is ours, even if the program has moved since.
func (in Installation) owns(command string) bool {
	if command == in.command() {
		return true
	}
	pattern := `^(?:& )?((?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+) hook ` + in.Client.Name + `(?: |$)`
	match := regexp.MustCompile(pattern).FindStringSubmatch(command)
	if match == nil {
		return false
	}
	program := filepath.Base(strings.Trim(match[1], `'"`))
	return strings.HasPrefix(program, "agentfsm") || program == filepath.Base(in.Program)
}
