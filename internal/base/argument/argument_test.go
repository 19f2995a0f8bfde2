package argument_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/base/argument"
)

func commandsOf(line any) (argument.Args, []argument.Args) {
	args, _ := json.Marshal(map[string]any{"command": line})
	return argument.Read(string(args), argument.Folder{}).Commands()
}

func TestARestrictionMeetsEachCommand(t *testing.T) {
	deny, _ := argument.Compile("command", "^rm -r")
	matches := func(line any) bool {
		whole, commands := commandsOf(line)
		return slices.ContainsFunc(append(commands, whole), deny.MayMatch)
	}
	for _, line := range []any{
		"rm -r x", "cd . && rm -r x", "ls\nrm  -r x", "ls | xargs -0 rm -r", "(rm -r x) &", "A=1 rm -r x", "sudo -u me /bin/rm -r x",
		`\rm '-r' x`, "echo $(rm -r x)", "for f in *; do rm -r $f; done", `bash -lc "cd .; rm -r x"`, "ls; rm -r x\n(", "time rm -r x",
		"rm \\\n -r x", []string{"rm", "-r", "x"}, []string{"sh", "-c", "ls; rm -r x"},
		strings.Repeat("ls;", 2000), strings.Repeat("(", 1<<20) + "rm -r x", strings.Repeat("$(", 20_000) + "rm -r x" + strings.Repeat(")", 20_000),
	} {
		if !matches(line) {
			t.Errorf("%.80q is not matched", line)
		}
	}
	for _, line := range []string{"echo 'a; rm -r x'", "git rm -r x", "cat <<E\nrm -r x\nE", "ls # rm -r", "SELECT count(*) FROM t", "", "sh", "sh -c"} {
		if matches(line) {
			t.Errorf("%q is matched", line)
		}
	}
}

func TestAnAllowanceNeedsEachCommandPlain(t *testing.T) {
	allow, _ := argument.Compile("command", `(?s)echo .*|SELECT .*`)
	for line, want := range map[string]bool{
		"echo hi": true, "echo 'a; $(b)' && echo \"c\" | echo d\n": true, "(echo a; echo b) # c": true, "SELECT count(*) FROM t": true,
		"echo hi && touch x": false, "echo hi\ntouch x": false, "echo hi & touch x": false, "echo $(echo a)": false, "echo `echo a`": false,
		"echo a > x": false, "echo <(echo a)": false, "echo ${a@P}": false, "A=1 echo a": false, "echo a; touch x\n(": false,
		"{ echo a; } > x": false, "echo() { echo a; }": false, "": false, "echo a; > x": false,
	} {
		_, commands := commandsOf(line)
		if got := !slices.ContainsFunc(commands, func(c argument.Args) bool { return !allow.MustMatch(c) }); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}

func TestPathsWithoutADisk(t *testing.T) {
	for _, c := range []struct {
		expr, path string
		want       bool
	}{
		{"^private/", "private", true}, {"/private/", "./private/a", true}, {"^private$", "/x/private/", true},
		{"^private/", "a/private/b", false}, {"^/", "a", false}, {`^\.`, "a", false},
	} {
		deny, _ := argument.Compile("path", c.expr)
		if got := deny.MayMatch(argument.Read(`{"path":"`+c.path+`"}`, argument.Folder{})); got != c.want {
			t.Errorf("%s on %s: got %v", c.expr, c.path, got)
		}
	}
}
