// Package when lets rules and branches have conditions, which are written in CEL.
// Import it for its effect:
//
//	import _ "github.com/agentfsm/agentfsm/guards/when"
//
// It is a package of its own because CEL adds some megabytes to a program.
package when

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"

	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

func init() { condition.Language = compileOnce }

const (
	// maxCost bounds one evaluation. An operation costs 1, and more on long texts and lists.
	maxCost = 1_000_000
	// maxCached bounds the memory of a process that makes up conditions as it goes.
	maxCached = 1000
)

var common = sync.OnceValues(func() (*cel.Env, error) {
	call := cel.MapType(cel.StringType, cel.DynType)
	lookUp := func(name string, result *cel.Type) cel.EnvOption {
		return cel.Function(name,
			cel.Overload(name+"_all", []*cel.Type{cel.StringType}, result, cel.LateFunctionBinding()),
			cel.Overload(name+"_where", []*cel.Type{cel.StringType, call}, result, cel.LateFunctionBinding()))
	}
	return cel.NewEnv(append(arithmetic(),
		ext.Bindings(), ext.Strings(), ext.Math(), ext.Lists(),
		// A later version has a "last" of its own.
		cel.OptionalTypes(cel.OptionalTypesVersion(1)),
		cel.CrossTypeNumericComparisons(true), cel.EnableMacroCallTracking(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		cel.Variable("prompt", cel.StringType), cel.Variable("phase", cel.StringType),
		cel.Variable("meta", cel.MapType(cel.StringType, cel.StringType)),
		lookUp("calls", cel.ListType(call)), lookUp("last", call),
		cel.Function("seen", cel.Overload("seen", []*cel.Type{cel.DynType}, cel.BoolType, cel.LateFunctionBinding())),
		cel.Function(noteFunction, cel.Overload("note", []*cel.Type{cel.IntType, cel.DynType}, cel.DynType, cel.LateFunctionBinding())),
		cel.Function(orderFunction, cel.Overload("order", []*cel.Type{cel.DynType}, cel.DynType, cel.UnaryBinding(inOrder))),
	)...)
})

var (
	toolVariable = cel.Variable("tool", cel.StringType)
	argsVariable = cel.Variable("args", cel.MapType(cel.StringType, cel.DynType))

	variables = map[condition.Scope][]cel.EnvOption{
		condition.OnCall:   {toolVariable, argsVariable},
		condition.OnResult: {toolVariable, argsVariable, cel.Variable("result", cel.DynType)},
		condition.OnAnswer: {cel.Variable("answer", cel.StringType)},
	}
)

type cacheKey struct {
	source string
	scope  condition.Scope
}

var (
	cacheLock sync.Mutex
	cache     = map[cacheKey]*program{}
)

// compileOnce spares each run of an agent the milliseconds that compiling takes.
func compileOnce(source string, scope condition.Scope) (condition.Condition, error) {
	cacheLock.Lock()
	defer cacheLock.Unlock()
	key := cacheKey{source, scope}
	if p := cache[key]; p != nil {
		return p, nil
	}
	p, err := compile(source, scope)
	if err != nil {
		return nil, err
	}
	if len(cache) == maxCached {
		clear(cache)
	}
	cache[key] = p
	return p, nil
}

type program struct {
	plan  cel.Program
	needs history.Needs
	notes []note

	own, earlier []string // the names of arguments
}

func (p *program) Needs() history.Needs { return p.needs }

func (p *program) Arguments() (own, earlier []string) { return p.own, p.earlier }

// compile checks the types of one copy of a condition, and runs another without them.
// With them, "args.price * 2" would be taken for a whole number whatever the price.
func compile(source string, scope condition.Scope) (*program, error) {
	env, err := common()
	if err == nil {
		env, err = env.Extend(variables[scope]...)
	}
	if err == nil {
		err = check(env, source)
	}
	if err != nil {
		return nil, err
	}
	parsed, _ := env.Parse(source) // The check has parsed it too.
	tree := newTree(parsed)
	p := &program{needs: tree.needs(strings.Contains(source, "result"))}
	p.own, p.earlier = tree.arguments()
	p.notes = tree.addNotes()
	tree.prepare()
	p.plan, err = env.Program(parsed, cel.EvalOptions(cel.OptOptimize), cel.CostTracking(bySize{}), cel.CostLimit(maxCost))
	if err != nil {
		return nil, fmt.Errorf("column 1: %w", err)
	}
	return p, nil
}

func check(env *cel.Env, source string) error {
	parsed, issues := env.Parse(source)
	if issues.Err() != nil {
		return firstIssue(issues)
	}
	root := parsed.NativeRep().Expr()
	isNumber := isArithmetic(root) || isFractional(root) || functionOf(root) == "sum"
	tree := newTree(parsed)
	tree.loosenNumbers()
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return firstIssue(issues)
	}
	switch found := checked.OutputType(); {
	case found.Kind() != types.BoolKind && found.Kind() != types.DynKind:
		return fmt.Errorf("column 1: want a condition that is true or false, found %s", found)
	case isNumber:
		return errors.New("column 1: want a condition that is true or false, found a number")
	}
	for _, e := range tree.lookUps() {
		if glob, ok := globOf(e); ok && !text.IsGlob(glob) {
			at := tree.SourceInfo().GetStartLocation(e.AsCall().Args()[0].ID())
			return fmt.Errorf("%s: want a tool's name or a glob, found %q", place(at.Line(), at.Column()), glob)
		}
	}
	return nil
}

func firstIssue(issues *cel.Issues) error {
	first := issues.Errors()[0]
	message := strings.TrimSuffix(first.Message, " (in container '')")
	return fmt.Errorf("%s: %s", place(first.Location.Line(), first.Location.Column()), text.Line(message))
}

// place takes a column that counts from 0, as CEL gives it.
func place(line, column int) string {
	if line > 1 {
		return fmt.Sprintf("line %d, column %d", line, column+1)
	}
	return fmt.Sprintf("column %d", max(column, 0)+1)
}

// needs names the tools that the condition asks for. A glob that is worked out as it
// runs may name any.
func (t *tree) needs(results bool) history.Needs {
	needs := history.Needs{Prompt: true, Texts: len(t.find(ast.FunctionMatcher("seen"))) > 0}
	for _, e := range t.lookUps() {
		glob, ok := globOf(e)
		if !ok {
			glob = "*"
		}
		needs = needs.With(history.Needs{Calls: []string{glob}})
	}
	if results {
		needs.Results = needs.Calls
	}
	return needs
}

// arguments returns the names in args.a, has(args.a), args.?a and args["a"]. Those of earlier
// calls stand in c.args.a and its like, and in calls("tool", {"a": 1}).
func (t *tree) arguments() (own, earlier []string) {
	add := func(holder ast.Expr, name string) {
		if holder.AsIdent() == "args" {
			own = append(own, name)
		} else if holder.AsSelect().FieldName() == "args" {
			earlier = append(earlier, name)
		}
	}
	for _, e := range t.find(ast.AllMatcher()) {
		if operands := e.AsCall().Args(); e.Kind() == ast.SelectKind {
			add(e.AsSelect().Operand(), e.AsSelect().FieldName())
		} else if len(operands) == 2 && operands[1].Kind() == ast.LiteralKind {
			add(operands[0], fmt.Sprint(operands[1].AsLiteral()))
		}
	}
	for _, e := range t.lookUps() {
		operands := e.AsCall().Args()
		for _, entry := range operands[len(operands)-1].AsMap().Entries() {
			if key := entry.AsMapEntry().Key(); key.Kind() == ast.LiteralKind {
				earlier = append(earlier, fmt.Sprint(key.AsLiteral()))
			}
		}
	}
	slices.Sort(own)
	slices.Sort(earlier)
	return slices.Compact(own), slices.Compact(earlier)
}

// bySize prices an operation by the texts and lists that go in and come out.
type bySize struct{}

func (bySize) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	cost := uint64(1)
	// A macro adds to its list in place, and these three only pass a value on or count it.
	if function == "_+_" || function == noteFunction || function == orderFunction || function == "size" {
		return &cost
	}
	for _, arg := range args {
		cost += sizeOf(arg)
	}
	cost += sizeOf(result)
	return &cost
}

func sizeOf(v ref.Val) uint64 {
	const bytesPerUnit = 64
	switch v := v.(type) {
	case types.String:
		return uint64(len(v)) / bytesPerUnit
	case types.Bytes:
		return uint64(len(v)) / bytesPerUnit
	case traits.Lister:
		size, _ := v.Size().(types.Int)
		return uint64(size)
	}
	return 0
}
