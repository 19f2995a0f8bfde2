package part

// Key is what a call and its result can have in common. Either field may be empty.
type Key struct{ ID, Name string }

// Unpaired stands in [Pair]'s list for a result that answers no call.
const Unpaired = -1

// Pair returns, for each of a reply's results, the index of the call that it answers.
// Results can come in any order, and ids can repeat, be missing, or have been made up
// by the client. So a result answers the next open call with its id. Those that are
// left go by the tool's name, and the rest by order.
func Pair(calls, results []Key) []int {
	paired := make([]int, len(results))
	for i := range paired {
		paired[i] = Unpaired
	}
	answered := make([]bool, len(calls))
	pairBy := func(field func(Key) string) {
		open := map[string][]int{}
		for i, call := range calls {
			if !answered[i] {
				open[field(call)] = append(open[field(call)], i)
			}
		}
		for i, result := range results {
			if value := field(result); paired[i] == Unpaired && value != "" && len(open[value]) > 0 {
				paired[i] = open[value][0]
				answered[paired[i]] = true
				open[value] = open[value][1:]
			}
		}
	}
	pairBy(func(k Key) string { return k.ID })
	pairBy(func(k Key) string { return k.Name })
	pairBy(func(Key) string { return "any" })
	return paired
}
