package when

import (
	"fmt"
	"math/big"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// CEL keeps whole and fractional numbers apart, and JSON does not. So our operators
// take either, and reckon in decimals: 7 / 2 is 3.5, and 0.1 + 0.2 is 0.3.

type operation struct {
	exact   func(z, x, y *big.Rat) *big.Rat
	divides bool
	// plain is CEL's own operator, for what is no number.
	plain func(x, y ref.Val) ref.Val
}

var operations = map[string]operation{
	operators.Add:      {exact: (*big.Rat).Add, plain: byTrait(traits.Adder.Add)},
	operators.Subtract: {exact: (*big.Rat).Sub, plain: byTrait(traits.Subtractor.Subtract)},
	operators.Multiply: {exact: (*big.Rat).Mul, plain: byTrait(traits.Multiplier.Multiply)},
	operators.Divide:   {exact: (*big.Rat).Quo, plain: byTrait(traits.Divider.Divide), divides: true},
	operators.Modulo:   {exact: remainder, plain: byTrait(traits.Modder.Modulo), divides: true},
}

func byTrait[T any](method func(T, ref.Val) ref.Val) func(x, y ref.Val) ref.Val {
	return func(x, y ref.Val) ref.Val {
		if x, ok := x.(T); ok {
			return method(x, y)
		}
		return types.NoSuchOverloadErr()
	}
}

func remainder(z, x, y *big.Rat) *big.Rat {
	z.Quo(x, y)
	z.SetInt(new(big.Int).Quo(z.Num(), z.Denom()))
	return z.Sub(x, z.Mul(z, y))
}

func ourOperator(name string) string { return "@" + name }

func arithmetic() []cel.EnvOption {
	options := []cel.EnvOption{
		cel.Function("sum", cel.Overload("sum", []*cel.Type{cel.ListType(cel.DynType)}, cel.DynType, cel.UnaryBinding(sum))),
		cel.Function(alikeFunction, cel.Overload("alike", []*cel.Type{cel.ListType(cel.DynType)}, cel.DynType, cel.UnaryBinding(alike))),
		cel.Function(wholeFunction, cel.Overload("whole", []*cel.Type{cel.DynType}, cel.DynType, cel.UnaryBinding(whole))),
	}
	for name, op := range operations {
		overload := cel.Overload("our"+name, []*cel.Type{cel.DynType, cel.DynType}, cel.DynType, cel.BinaryBinding(op.apply))
		options = append(options, cel.Function(ourOperator(name), overload))
	}
	return options
}

func (op operation) apply(left, right ref.Val) ref.Val {
	x, y := decimal(left), decimal(right)
	switch {
	case x == nil || y == nil:
		return op.plain(left, right)
	case op.divides && y.Sign() == 0:
		return types.NewErr("division by zero")
	}
	return number(op.exact(new(big.Rat), x, y))
}

func sum(list ref.Val) ref.Val {
	total := new(big.Rat)
	for _, item := range itemsOf(list.(traits.Lister)) {
		x := decimal(item)
		if x == nil {
			return types.NewErr("sum takes numbers, and found a %s", item.Type().TypeName())
		}
		total.Add(total, x)
	}
	return number(total)
}

// alike makes a list's whole numbers fractional if any other is, so that CEL sorts it.
func alike(list ref.Val) ref.Val {
	items := itemsOf(list.(traits.Lister))
	if !slices.ContainsFunc(items, func(item ref.Val) bool { return item.Type() == types.DoubleType }) {
		return list
	}
	for i, item := range items {
		if n, ok := item.(types.Int); ok {
			items[i] = types.Double(n)
		}
	}
	return adapt(items)
}

// whole drops the fraction of a position, so that list[size(list) / 2] is as in plain CEL.
func whole(v ref.Val) ref.Val {
	if v.Type() == types.DoubleType {
		return v.ConvertToType(types.IntType)
	}
	return v
}

// decimal returns a number as it is written, and nil for anything else.
func decimal(v ref.Val) *big.Rat {
	switch v := v.(type) {
	case types.Int:
		return new(big.Rat).SetInt64(int64(v))
	case types.Uint, types.Double:
		x, _ := new(big.Rat).SetString(fmt.Sprint(v.Value()))
		return x
	}
	return nil
}

func number(x *big.Rat) ref.Val {
	if x.IsInt() && x.Num().IsInt64() {
		return types.Int(x.Num().Int64())
	}
	nearest, _ := x.Float64()
	return types.Double(nearest)
}
