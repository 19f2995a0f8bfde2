package hook

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/disk"
	"github.com/agentfsm/agentfsm/internal/base/registry"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/scripts"
	"github.com/agentfsm/agentfsm/llm"
)

// checkWrite holds a call to the rules for files, and returns the text that denies
// it, if any. As with our own file tools, that text is the call's error.
func (r *run) checkWrite(c *openCall) (denial string) {
	path, err := r.checkScripts(c.Call)
	advice := "Reach the goal without changing it, or ask the user to add it to the setting files.allow."
	if err == nil {
		path, err = r.checkSeen(c)
		advice = fmt.Sprintf("Read it with %s, then redo your change.", r.hook.Client.reader)
	}
	switch {
	case err == nil:
		return ""
	case r.hook.Watch:
		r.report(fmt.Sprintf("the file registry would deny %s of %s: %v", c.Call.Name, path, err))
		return ""
	case errors.Is(err, registry.ErrNotCreated):
		advice = `The setting files.writable is "created": write a new file, or ask the user to set it to "read".`
	}
	return fmt.Sprintf("%s was not written: %v. %s", text.Line(path), err, advice)
}

// checkSeen says why a call must not write its file, if the model has not seen that as it is.
func (r *run) checkSeen(c *openCall) (path string, err error) {
	if r.hook.Client.tools[c.Call.Name].job != writes {
		return "", nil
	}
	path = r.resolve(fileOf(c.Call))
	hash, err := fingerprint(path)
	if err != nil {
		// There is nothing to overwrite, or the tool will fail by itself.
		c.Creates = errors.Is(err, os.ErrNotExist)
		return "", nil
	}
	err = r.lookUp(path).MayWrite(hash, r.config.Files.Writable == registry.Created)
	// An edit that finds its exact text undoes nothing of what a formatter did.
	if errors.Is(err, registry.ErrStale) && r.store.Recent.has(path) && replacesTextOf(path, c.Call) {
		c.Stale = true
		return "", nil
	}
	return path, err
}

// replacesTextOf reports whether a call, or the first of its edits, replaces a text that the file holds.
func replacesTextOf(path string, call llm.Call) bool {
	args := argumentsOf(call)
	old := cmp.Or(args.Get("edits").First().Get("old_string").Text(), args.Get("old_string").Text())
	content, _ := os.ReadFile(path) // a file that cannot be read holds no text
	return old != "" && strings.Contains(strings.ReplaceAll(string(content), "\r\n", "\n"), strings.ReplaceAll(old, "\r\n", "\n"))
}

// findScripts notes the files that each new check executes, under files.protect_checks.
func (r *run) findScripts() {
	known := r.session.Scripts
	r.session.Scripts = nil
	if protect := r.config.Files.ProtectChecks; protect != nil && *protect {
		r.session.Scripts = scripts.OfChecks(known, r.checkDir(), r.hook.Checks, r.config.Policy)
	}
}

// checkScripts says which file that a check executes a call would change, if any.
func (r *run) checkScripts(call llm.Call) (path string, err error) {
	var names []string
	switch r.hook.Client.tools[call.Name].job {
	case writes:
		names = []string{cmp.Or(fileOf(call), argumentsOf(call).Get("path").Text())} // The latter is Copilot CLI's.
	case patches:
		names = submatches(`(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)`, commandOf(call))
	}
	for _, name := range names {
		path = r.resolve(name)
		for _, found := range r.session.Scripts {
			if slices.ContainsFunc(found, func(script string) bool { return sameFile(script, path) }) && !r.allows(path) {
				return path, errors.New("a check executes it, so it is protected from changes")
			}
		}
	}
	return "", nil
}

// sameFile goes by identity, so that a link or another spelling is no way round.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// allows reports whether files.allow names a file, by its name or its path in the project.
func (r *run) allows(path string) bool {
	inProject, _ := filepath.Rel(r.resolve(r.checkDir()), path) // a file on another drive has no such path
	return slices.ContainsFunc(r.config.Files.Allow, func(glob string) bool {
		return text.MatchesGlob(glob, filepath.Base(path)) || text.MatchesGlob(glob, filepath.ToSlash(inProject))
	})
}

func submatches(pattern, s string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(s, -1) {
		found = append(found, match[1])
	}
	return found
}

// register notes the files that the model has seen by a call that has just ended. An
// edit of a file that had changed shows no more of it than the model knew.
func (r *run) register(c *openCall) {
	job := r.hook.Client.tools[c.Call.Name].job
	switch {
	case c.Result != nil && c.Result.IsError || c.Stale:
	case c.Call.Name == "read_many_files":
		// Its arguments are patterns, and its result has a heading for each file.
		for _, name := range submatches(`(?m)^--- (.+) ---$`, resultOf(scan.Of(r.event.Response)).Text) {
			r.see(name, false)
		}
	case job == reads || job == writes:
		r.see(fileOf(c.Call), c.Creates)
	}
}

// registerMentions notes the files that a prompt mentions with @, which the client
// puts into the prompt with no call.
func (r *run) registerMentions(prompt string) {
	if r.hook.Client.reader == "" || !strings.Contains(prompt, "@") {
		return
	}
	typed, _, _ := strings.Cut(prompt, "--- Content from referenced files ---") // Gemini CLI
	for _, mention := range submatches(`(?:^|\s)@("[^"]+"|(?:\\ |\S)+)`, typed) {
		name, _, _ := strings.Cut(strings.ReplaceAll(strings.Trim(mention, `"`), `\ `, " "), "#L")
		r.see(strings.TrimRight(name, ".,;:!?)'"), false)
	}
}

func (r *run) see(name string, created bool) {
	path := r.resolve(name)
	hash, err := fingerprint(path)
	if err != nil {
		return
	}
	entry := r.lookUp(path)
	if created {
		entry.Right = registry.Created
	}
	r.store.Recent.add(path)
	r.fail(os.WriteFile(r.entryPath(path), []byte(entry.Seen(hash).String()), 0o600))
}

func (r *run) lookUp(path string) registry.Entry {
	data, _ := os.ReadFile(r.entryPath(path)) // a file with no entry has not been seen
	return registry.Parse(string(data))
}

func (r *run) entryPath(path string) string {
	return filepath.Join(r.store.side, shortHash([]byte(path)))
}

// resolve returns the one name of a file, however a call spells it.
func (r *run) resolve(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.event.Cwd, path)
	}
	return disk.Resolve(filepath.Clean(path))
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
		return stampOf(path), nil
	}
	content, err := os.ReadFile(path)
	return fmt.Sprintf("%x", sha256.Sum256(content)), err
}
