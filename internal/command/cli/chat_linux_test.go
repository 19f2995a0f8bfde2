package cli_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// typist sits at the terminal of a chat.
type typist struct {
	folder
	cmd    *exec.Cmd
	screen *os.File
	chunks chan string
	unread string
}

func (f folder) chat(args ...string) *typist {
	f.env = []string{"NO_COLOR=1"}
	p := &typist{folder: f, chunks: make(chan string, 1<<12)}
	p.cmd, p.screen = f.startOnTerminal(append([]string{"chat"}, args...)...)
	go func() {
		defer close(p.chunks)
		for buffer := make([]byte, 4096); ; {
			n, err := p.screen.Read(buffer)
			if err != nil {
				return
			}
			p.chunks <- string(buffer[:n])
		}
	}()
	return p
}

// after waits until the text has appeared, and then types the keys.
func (p *typist) after(text, keys string) {
	p.Helper()
	for !strings.Contains(p.unread, text) {
		select {
		case chunk, open := <-p.chunks:
			if !open {
				p.Fatalf("the chat ended without %q, after %q", text, p.unread)
			}
			p.unread += chunk
		case <-time.After(time.Minute):
			p.Fatalf("there is no %q in %q", text, p.unread)
		}
	}
	_, p.unread, _ = strings.Cut(p.unread, text)
	if keys != "" {
		_, err := p.screen.WriteString(keys)
		p.check(err)
	}
}

func (p *typist) wantExit(code int) {
	p.Helper()
	_ = p.cmd.Wait()
	mode, err := unix.IoctlGetTermios(int(p.screen.Fd()), unix.TCGETS)
	p.check(err)
	if got := p.cmd.ProcessState.ExitCode(); got != code || mode.Lflag&unix.ECHO == 0 {
		p.Errorf("exit code %d, want %d, with the terminal's flags at %#x", got, code, mode.Lflag)
	}
}

func (f folder) onlyJournal() string {
	entries, err := os.ReadDir(f.dir + "/agentfsm")
	if err != nil || len(entries) != 1 {
		f.Fatalf("the state folder holds %v, %v", entries, err)
	}
	return f.read("agentfsm/" + entries[0].Name())
}

func TestChatOnATerminal(t *testing.T) {
	f := newFolder(t, `
- "Hello,\e[2J you."
- calls: [{name: shell, args: {command: "while [ ! -e go ]; do sleep 0.02; done"}}]
- Steered.
- calls: [{name: shell, args: {command: "sleep 600"}}]
- calls: [{name: shell, args: {command: "touch late"}}]
- Again.
`)
	p := f.chat("--model", "script:script.yaml")
	p.after("> ", "ho\x7fi\r")
	p.after(`Hello,\x1b[2J you.`, "")
	p.after("> ", "work\r")
	p.after("Run it?", "y\r")
	p.after("deny it: y\r\n", "in French\r")
	p.after("> in French\r\n", "")
	for start := time.Now(); !strings.Contains(f.onlyJournal(), `"kind":"steer"`); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("the line did not reach the turn under way")
		}
	}
	f.check(os.WriteFile(f.dir+"/go", nil, 0o600))
	p.after("Steered.", "")

	// Ctrl-C stops the turn and its command, and the chat goes on.
	p.after("> ", "sleep\r")
	p.after("Run it?", "y\r")
	p.after("deny it: y\r\n", "\x03")
	p.after("Stopped.", "")
	p.after("> ", "half a line\x03\x1b[200~two\rlines\x1b[201~\r")
	// Leaving at a question pauses the run, and a later chat asks it again.
	p.after("Run it?", "\x04")
	p.after("To go on: agentfsm chat ", "")
	p.wantExit(3)

	// A command is no answer, and a prompt that cannot be sent leaves the run paused.
	p = f.chat("last")
	p.after("Run it?", "\x03")
	p.after("Stopped.", "")
	p.after("> ", "unsent\r")
	p.after("Run it?", "/attach none.png\r")
	p.after("/attach FILE:", "")
	p.after("Run it?", "/quit\r")
	p.after("the prompt was not sent", "")
	p.wantExit(3)

	p = f.chat("last")
	p.after("Run it?", "not now\r")
	p.after("Again.", "")
	p.after("> ", "\x03")
	p.after("Ctrl-C again", "\x04")
	p.wantExit(0)

	replay := f.start("replay", "--verify")
	f.check(replay.Wait())
	journal := f.onlyJournal()
	for _, want := range []string{`"text":"hi"`, `"text":"in French"`, `"reason":"cancelled"`, `"text":"two\nlines"`, "not now"} {
		if !strings.Contains(journal, want) {
			t.Errorf("the journal lacks %s", want)
		}
	}
	if strings.Contains(journal, `"action":"nudge"`) {
		t.Error("an answer was nudged")
	}
}
