package when

import (
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/parser"
)

// No condition can spell these names. They are put into its tree.
const (
	noteFunction  = "@note"
	orderFunction = "@order"
	alikeFunction = "@alike"
	wholeFunction = "@whole"
)

// tree is a parsed condition, which its methods change in place.
type tree struct {
	*ast.AST
	build  ast.ExprFactory
	lastID int64
}

func newTree(parsed *cel.Ast) *tree {
	return &tree{AST: parsed.NativeRep(), build: ast.NewExprFactory(), lastID: ast.MaxID(parsed.NativeRep())}
}

func (t *tree) newID() int64 {
	t.lastID++
	return t.lastID
}

// find returns the expressions that match, each after those inside it.
func (t *tree) find(matches ast.ExprMatcher) (found []ast.Expr) {
	ast.PostOrderVisit(t.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if matches(ast.NavigateExpr(t.AST, e)) {
			found = append(found, e)
		}
	}))
	return found
}

// wrap makes e a call of a function, whose last argument is what e was.
func (t *tree) wrap(e ast.Expr, function string, first ...ast.Expr) {
	inner := t.build.NewUnspecifiedExpr(t.newID())
	inner.SetKindCase(e)
	if offsets, ok := t.SourceInfo().GetOffsetRange(e.ID()); ok {
		t.SourceInfo().SetOffsetRange(inner.ID(), offsets)
	}
	e.SetKindCase(t.build.NewCall(e.ID(), function, append(first, inner)...))
}

// functionOf returns the name of the function that e calls, or "".
func functionOf(e ast.Expr) string {
	call := e.AsCall()
	if call.IsMemberFunction() && call.Target().AsIdent() == "math" {
		return "math." + call.FunctionName()
	}
	return call.FunctionName()
}

func (t *tree) lookUps() []ast.Expr {
	return t.find(func(e ast.NavigableExpr) bool { return functionOf(e) == "calls" || functionOf(e) == "last" })
}

func globOf(lookUp ast.Expr) (string, bool) {
	glob, ok := lookUp.AsCall().Args()[0].AsLiteral().(types.String)
	return string(glob), ok
}

// onFractions are the functions that CEL has for fractional numbers alone.
var onFractions = []string{"math.ceil", "math.floor", "math.round", "math.trunc", "math.isInf", "math.isNaN", "math.isFinite"}

func isFractional(e ast.Expr) bool {
	_, isLiteral := e.AsLiteral().(types.Double)
	function := functionOf(e)
	return isLiteral || function == "double" || function == "math.sqrt" ||
		slices.Contains(onFractions, function) && !strings.HasPrefix(function, "math.is")
}

func isArithmetic(e ast.Expr) bool {
	_, ok := operations[functionOf(e)]
	return ok
}

// loosenNumbers hides from the type checker which numbers are fractional, since it
// would not let them meet whole ones.
func (t *tree) loosenNumbers() {
	for _, e := range t.find(ast.AllMatcher()) {
		t.widenArgument(e)
		if isFractional(e) {
			t.wrap(e, "dyn")
		}
	}
}

func (t *tree) widenArgument(e ast.Expr) {
	if args := e.AsCall().Args(); len(args) == 1 && slices.Contains(onFractions, functionOf(e)) {
		t.wrap(args[0], "double")
	}
}

// onPositions are the functions that take a position or a count.
var onPositions = []string{operators.Index, operators.OptIndex, "charAt", "substring", "slice", "range"}

// prepare puts in our arithmetic, and has macros walk a map in the order of its keys,
// so that the same facts always give the same outcome.
func (t *tree) prepare() {
	for _, e := range t.find(ast.AllMatcher()) {
		t.widenArgument(e)
		args := e.AsCall().Args()
		switch {
		case isArithmetic(e) && args[1].Kind() != ast.ListKind:
			e.SetKindCase(t.build.NewCall(e.ID(), ourOperator(functionOf(e)), args...))
		case slices.Contains(onPositions, functionOf(e)):
			for _, arg := range args {
				if isFractional(arg) || strings.HasPrefix(functionOf(arg), ourOperator("_")) {
					t.wrap(arg, wholeFunction)
				}
			}
		case functionOf(e) == "sort":
			t.wrap(e.AsCall().Target(), alikeFunction)
		case functionOf(e) == "@sortByAssociatedKeys":
			t.wrap(args[0], alikeFunction)
		case e.Kind() == ast.ComprehensionKind && !isBinding(e):
			t.wrap(e.AsComprehension().IterRange(), orderFunction)
		}
	}
}

// isBinding is true of cel.bind, which is a loop over nothing.
func isBinding(e ast.Expr) bool {
	return e.Kind() == ast.ComprehensionKind && e.AsComprehension().IterVar() == "#unused"
}

// A note is a part of a condition whose value is shown to people.
type note struct {
	expr   ast.Expr
	source string
	inner  bool // it stands inside another note
}

// addNotes has the condition report the operands of its operators as it runs, and the
// arguments that those use.
func (t *tree) addNotes() []note {
	notes := t.notesIn(t.Expr())
	for i, n := range notes {
		t.wrap(n.expr, noteFunction, t.build.NewLiteral(t.newID(), types.Int(i)))
	}
	return notes
}

func (t *tree) notesIn(e ast.Expr) (notes []note) {
	_, isOperator := operators.FindReverse(functionOf(e))
	switch {
	case ast.ConstantValueMatcher()(ast.NavigateExpr(t.AST, e)):
		return nil
	case isBinding(e):
		return t.notesIn(e.AsComprehension().Result())
	case isOperator && functionOf(e) != operators.Index:
		for _, operand := range e.AsCall().Args() {
			notes = append(notes, t.notesIn(operand)...)
		}
		return notes
	}
	ast.PostOrderVisit(e, ast.NewExprVisitor(func(inner ast.Expr) {
		if inner != e && inner.AsSelect().Operand().AsIdent() == "args" && !inner.AsSelect().IsTestOnly() {
			notes = append(notes, note{expr: inner, source: t.sourceOf(inner), inner: true})
		}
	}))
	return append(notes, note{expr: e, source: t.sourceOf(e)})
}

func (t *tree) sourceOf(e ast.Expr) string {
	source, _ := parser.Unparse(e, t.SourceInfo(), parser.WrapOnOperators()) // What was parsed can be written.
	return source
}
