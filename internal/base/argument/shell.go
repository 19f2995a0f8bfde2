package argument

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// These bound the work on a line.
const (
	maxCommands = 1000     // arguments with more cannot be read
	maxParsed   = 64 << 10 // a longer line is only cut into pieces, as the parser recurses
	maxShells   = 4        // one inside the other
)

var (
	// lineName matches the names that tools give to arguments which hold a shell line.
	lineName = regexp.MustCompile(`(?i)command|cmd|(^|_)script`)
	// launchers run the command that follows their own options.
	launchers = []string{"sudo", "doas", "env", "command", "exec", "eval", "time", "timeout", "nice", "nohup", "xargs"}
	shellName = regexp.MustCompile(`^(ba|da|k|z)?sh$`)
	shellFlag = regexp.MustCompile(`^-[a-z]*c$`)
)

// Commands returns the arguments with their shell lines whole,
// and once for each command of those lines, as if that were all of its line. If there
// is no shell line, they are the only command.
func (a Args) Commands() (whole Args, commands []Args) {
	whole = a
	whole.values = slices.Clone(a.values)
	var found []value
	var words []string
	for i, v := range a.values {
		if !lineName.MatchString(v.name) {
			continue
		}
		inLine := commandsIn(v.name, v.text, 0)
		found = append(found, inLine...)
		if len(found) > maxCommands {
			return Args{unreadable: true}, []Args{{unreadable: true}}
		}
		whole.values[i].opaque = len(inLine) > 1 || inLine[0].opaque
		words = append(words, v.text)
	}
	if len(found) == 0 {
		return a, []Args{a}
	}
	for _, command := range found {
		others := slices.DeleteFunc(slices.Clone(whole.values), func(v value) bool { return strings.EqualFold(v.name, command.name) })
		commands = append(commands, Args{values: append(others, command), folder: a.folder})
	}
	if len(words) > 1 {
		// A list may be the words of one command.
		whole.values = append(whole.values, value{name: found[0].name, text: strings.Join(words, " "), spellings: spellingsOf(words), opaque: true})
	}
	return whole, commands
}

// commandsIn returns at least one command, and each that a line would run.
func commandsIn(name, line string, depth int) (commands []value) {
	if len(line) > maxParsed {
		return piecesOf(name, line)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return piecesOf(name, line)
	}
	opaque := false
	for node := range syntax.Preorder(file) {
		opaque = opaque || !isTransparent(node)
		stmt, isStmt := node.(*syntax.Stmt)
		if !isStmt || len(commands) > maxCommands {
			continue
		}
		switch cmd := stmt.Cmd.(type) {
		case *syntax.DeclClause:
			commands = append(commands, value{name: name, text: sourceOf(line, cmd)})
		case *syntax.CallExpr:
			words := wordsOf(line, cmd)
			commands = append(commands, value{name: name, text: sourceOf(line, cmd), spellings: append(spellingsOf(words), sourceOf(line, stmt))})
			if inner, found := innerLine(words); found && depth < maxShells {
				commands = append(commands, commandsIn(name, inner, depth+1)...)
			}
		}
	}
	if len(commands) == 0 {
		commands = []value{{name: name, text: line}}
	}
	for i := range commands {
		commands[i].opaque = commands[i].opaque || opaque
	}
	return commands
}

// isTransparent is true of plain words, and of what only strings commands together.
func isTransparent(node syntax.Node) bool {
	switch node.(type) {
	case *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.CallExpr,
		*syntax.DeclClause, *syntax.Assign, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		return true
	}
	return false
}

// piecesOf parts a line that is no shell's, or another shell's, wherever a command may
// start. A shell runs the first lines of a script before it finds an error in a later one.
func piecesOf(name, line string) []value {
	pieces := []value{{name: name, text: line, opaque: strings.ContainsAny(line, ";&|\n<>`$")}}
	for piece := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";&|\n`(){}", r) }) {
		pieces[0].spellings = append(pieces[0].spellings, spellingsOf(strings.Fields(piece))...)
	}
	return pieces
}

func sourceOf(line string, node syntax.Node) string {
	end := min(int(node.End().Offset()), len(line))
	return line[min(int(node.Pos().Offset()), end):end]
}

// wordsOf returns a command's words without their quotes.
func wordsOf(line string, cmd *syntax.CallExpr) (words []string) {
	for _, word := range cmd.Args {
		words = append(words, unquoted(line, word.Parts))
	}
	return words
}

var escape = regexp.MustCompile(`\\(.)`)

func unquoted(line string, parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(escape.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(unquoted(line, part.Parts))
		default:
			word.WriteString(sourceOf(line, part))
		}
	}
	return word.String()
}

// spellingsOf returns a command with single spaces, and without its program's folder.
// After a launcher such as sudo, any of the next words may be the program.
func spellingsOf(words []string) (spellings []string) {
	const maxOptions = 12
	for i, program := range words {
		if i > maxOptions || i > 0 && !slices.Contains(launchers, path.Base(words[0])) {
			break
		}
		spelt := strings.Join(words[i:], " ")
		spellings = append(spellings, spelt, path.Base(program)+spelt[len(program):])
	}
	return spellings
}

// innerLine returns the line that a command such as sh -c hands to another shell.
func innerLine(words []string) (string, bool) {
	shell := slices.IndexFunc(words, func(word string) bool { return shellName.MatchString(path.Base(word)) })
	flag := shell + 1 + slices.IndexFunc(words[shell+1:], shellFlag.MatchString)
	if shell < 0 || flag == shell || flag+1 == len(words) {
		return "", false
	}
	return words[flag+1], true
}
