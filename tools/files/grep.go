package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

const (
	grepDescription = "Search text files for a regular expression, and show each matching line as path:number:text. " +
		"What .gitignore names is left out."

	maxMatches      = 500
	maxSearchedLine = 16 << 20
	// A longer line is shown only around its first match.
	maxMatchedLine = 400
	// The list of skipped files is cut after this many characters.
	maxSkippedNames = 300
)

type grepArguments struct {
	Pattern string `json:"pattern" jsonschema_description:"A regular expression (RE2), matched against each line. Start it with (?i) to ignore case."`
	Path    string `json:"path,omitempty" jsonschema_description:"The file or folder to search. Leave it out for the whole working folder."`
}

func (c *call) grep(ctx context.Context, in grepArguments) (string, error) {
	if in.Pattern == "" {
		return "", errors.New("pattern is empty; give the text to search for, or use list_files to see the files")
	}
	pattern, err := regexp.Compile(in.Pattern)
	if err != nil {
		return "", fmt.Errorf(`%w; put a backslash before any of ()[]{}.*+?|^$\ that is meant as text, and use no lookaround`, err)
	}
	start, err := c.resolve(in.Path)
	if err != nil {
		return "", err
	}
	s := search{pattern: pattern, page: page{maxLines: maxMatches}}
	unreadable, err := c.walk(ctx, start, func(name string, mode fs.FileMode) error {
		// Only a file that was named must be searchable.
		named := name == start
		if mode&fs.ModeSymlink != 0 {
			s.links = append(s.links, name)
		}
		if !named && !mode.IsRegular() {
			return nil
		}
		switch err := c.searchFile(ctx, &s, name); {
		case s.page.full:
			return fs.SkipAll
		case named, ctx.Err() != nil:
			return err
		case errors.Is(err, errBinary):
			s.binary = append(s.binary, name)
		case err != nil:
			s.unreadable++
		}
		return nil
	})
	s.unreadable += unreadable
	if err != nil {
		return "", err
	}
	return s.report(), nil
}

// search is one grep under way.
type search struct {
	pattern              *regexp.Regexp
	page                 page
	cutLines, unreadable int
	// These name the files that were skipped.
	binary, links []string
}

func (c *call) searchFile(ctx context.Context, s *search, name string) error {
	f, _, err := c.open(name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	return scanLines(ctx, f, maxSearchedLine, func(number int, line []byte, omitted int) bool {
		if omitted > 0 {
			s.cutLines++
		}
		match := s.pattern.FindIndex(line)
		return match == nil || s.page.add(fmt.Sprintf("%s:%d:%s", text.Line(name), number, showStrays(around(string(line), match[0]))))
	})
}

// around returns line, or if it is long the part of it around an offset.
func around(line string, offset int) string {
	if text.Head(line, maxMatchedLine) == line {
		return line
	}
	// No part of a secret is recognised once a cut has gone through it.
	secrets := environ.Secrets()
	offset = len(secrets.Hide(line[:offset]))
	line = secrets.Hide(line)
	offset = min(offset, len(line))
	start := text.WordStart(line, offset-len(text.Tail(line[:offset], maxMatchedLine/4)))
	end := text.WordEnd(line, offset+len(text.Head(line[offset:], maxMatchedLine*3/4)))
	part := line[start:end]
	if start > 0 {
		part = "[...]" + part
	}
	if end < len(line) {
		part += "[...]"
	}
	return part
}

func (s *search) report() string {
	switch {
	case s.page.full:
		s.page.remark(fmt.Sprintf("Only the first %d matches are shown. Use a narrower pattern or path.", s.page.lines))
	case s.page.lines == 0:
		s.page.remark("No matches.")
	}
	if s.cutLines > 0 {
		s.page.remark(fmt.Sprintf("Only the first %d MiB of %s were searched.", maxSearchedLine>>20, text.Count(s.cutLines, "very long line")))
	}
	s.remarkSkipped(s.binary, "binary file")
	s.remarkSkipped(s.links, "symbolic link")
	s.page.admit(s.unreadable)
	return s.page.String()
}

func (s *search) remarkSkipped(names []string, kind string) {
	if len(names) > 0 {
		s.page.remark(fmt.Sprintf("Skipped %s: %s", text.Count(len(names), kind), text.Brief(strings.Join(names, ", "), maxSkippedNames)))
	}
}
