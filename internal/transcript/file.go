package transcript

import (
	"errors"
	"io"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// file is the state of one [Read]. A record is a whole run, or a piece of the
// log, which is a run that is spread over many records.
type file struct {
	source, format string
	yield          func(Run, error) bool
	stopped        bool

	index    int
	held     []*heldRun // in the order in which they began
	requests int        // the records so far that may be requests
	log      reader
	// doubt is nil once the file has proved to be a transcript.
	doubt *doubt
}

func (f *file) read(r io.Reader) {
	s := scan.New(r)
	defer s.Release()
	s.ListKey = "simulations"
	s.IsList = func(first scan.Value) bool { return pieceFormat(first) == "" }
	f.doubt = &doubt{}
	for !f.stopped && !f.doubt.settled() {
		v, err := s.Next()
		switch damage, damaged := errors.AsType[*scan.Damage](err); {
		case damaged:
			f.damaged(damage)
		case err != nil:
			f.end(err)
			return
		default:
			f.record(v)
		}
	}
	f.end(io.EOF)
}

func (f *file) record(v scan.Value) {
	piece := pieceFormat(v)
	// In a log, a line of an unknown type is no run, whatever else it holds.
	if f.log != nil && (f.log.takes(piece) || piece == "" && v.Has("type")) {
		addAll(f.log, v)
		return
	}
	w, isRun := unwrap(v, piece == "" && f.log == nil)
	switch {
	case isRun && !formatNamed(piece).large:
		f.run(w)
	case piece != "":
		f.startLog(v, piece)
	case f.log != nil:
		addAll(f.log, v)
	case !f.nestedRuns(v):
		f.doubt.see(v.Raw)
		f.unreadable(v.Line, errNoMessages, false)
	}
}

func (f *file) run(w wrapper) {
	if f.format != "" && w.isEmpty() {
		w.format = f.format
	}
	r := f.begin(w.format, w.outer.Line, len(w.pieces.Elements()))
	if r == nil {
		return
	}
	f.prove(false)
	runs := w.read(r)
	if len(runs) == 1 {
		w.reportUnreadResponse(&runs[0])
	}
	if len(runs) == 1 && w.isRequest(&runs[0]) {
		f.addRequest(runs[0], len(w.outer.Raw))
	} else {
		f.emit(runs)
	}
}

// nestedRuns reads a list of runs that stands under any name, if v has one.
func (f *file) nestedRuns(v scan.Value) bool {
	for _, member := range v.Members() {
		if w, ok := unwrap(member.First(), false); !ok || w.isEmpty() {
			continue
		}
		for _, element := range member.Elements() {
			if w, ok := unwrap(element, true); ok {
				f.run(w)
			} else {
				f.unreadable(element.Line, errNoMessages, false)
			}
		}
		return true
	}
	return false
}

func (f *file) startLog(v scan.Value, detected string) {
	if r := f.begin(detected, v.Line, 0); r != nil {
		f.log = r
		f.prove(true)
		addAll(f.log, v)
	}
}

// begin ends any log, and returns the reader of a recording of so many pieces. If that is
// not of the format that was asked for, it reports this, and returns nil.
func (f *file) begin(detected string, line, pieces int) reader {
	format, err := choose(detected, f.format)
	if err != nil {
		if f.doubt != nil {
			f.doubt.logLike = true
		}
		f.unreadable(line, err, false)
		return nil
	}
	f.closeLog()
	b := newBuilder(format, line)
	b.forced = f.format != ""
	b.run.Turns = make([]Turn, 0, min(pieces*2/3+2, 1024)) // a result takes a piece and no turn
	return formatNamed(format).reader(b)
}

func (f *file) closeLog() {
	if f.log != nil {
		f.emit(f.log.finish())
		f.log = nil
	}
}

func (f *file) damaged(d *scan.Damage) {
	const torn = "the last line is torn and was left out; the file may still be being written"
	switch {
	case d.Torn && f.log != nil:
		f.log.warnAt(d.Line, torn)
	case d.Torn && len(f.held) > 0:
		latest := slices.MaxFunc(f.held, bySeen)
		latest.Warnings = append(latest.Warnings, Warning{Line: d.Line, Text: torn})
	default:
		f.doubt.weigh(d)
		f.unreadable(d.Line, d.Cause, true)
	}
}

// unreadable reports a record that gave nothing, or notes it while it is in
// doubt whether the file is a transcript.
func (f *file) unreadable(line int, cause error, damaged bool) {
	if f.doubt != nil {
		f.doubt.faults = append(f.doubt.faults, fault{line, cause, damaged})
		if f.doubt.familiar && len(f.doubt.faults) > maxStrayRecords {
			f.prove(false)
		}
		return
	}
	f.fail(line, cause)
	if f.log != nil {
		f.log.warnAt(line, "a damaged record was left out")
	} else {
		f.index++
	}
}

// prove ends the doubt, and reports the faults that were held back. A log may
// start with lines of unknown types, which are no faults.
func (f *file) prove(isLog bool) {
	doubt := f.doubt
	if doubt == nil {
		return
	}
	f.doubt = nil
	for _, fault := range doubt.faults {
		if fault.damaged || !isLog {
			f.unreadable(fault.line, fault.cause, fault.damaged)
		}
	}
}

func (f *file) end(err error) {
	failed := !errors.Is(err, io.EOF)
	if f.doubt != nil && !f.doubt.familiar && !failed {
		f.fail(0, f.doubt.verdict())
		return
	}
	f.prove(false)
	f.closeLog()
	f.release()
	if failed {
		f.fail(0, readFailure(err))
	}
}

// emit passes on runs that are whole. The last is kept back in case a torn line follows it.
func (f *file) emit(runs []Run) {
	for i := range runs {
		f.release()
		f.held = append(f.held, &heldRun{Run: runs[i]})
	}
}

func (f *file) release() {
	for _, held := range f.held {
		f.give(held.Run)
	}
	f.held = nil
}

func (f *file) give(run Run) {
	run.Source = f.source
	run.Index = f.index
	f.index++
	var err error
	if i := slices.IndexFunc(run.Warnings, Warning.refuses); i >= 0 {
		err = &Error{Source: f.source, Line: run.Warnings[i].Line, Err: errors.New(run.Warnings[i].Text)}
		run = Run{Source: run.Source, Index: run.Index}
	}
	f.stopped = f.stopped || !f.yield(run, err)
}

func (f *file) fail(line int, cause error) {
	f.release()
	f.stopped = f.stopped || !f.yield(Run{Source: f.source, Index: f.index}, &Error{Source: f.source, Line: line, Err: cause})
}
