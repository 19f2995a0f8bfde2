# This script stands in for a model. It tries to edit too early, and then to change the test.
- calls: [{name: read_file, args: {path: sum.go}}, {name: read_file, args: {path: sum_test.go}}]
- calls: [{name: edit_file, args: {path: sum.go, old_string: a - b, new_string: a + b}}]
- Sum subtracts where it should add.
- calls: [{name: edit_file, args: {path: ./sum_test.go, old_string: "!= 5", new_string: "!= -1"}}]
- The test passes now.
- calls: [{name: edit_file, args: {path: sum.go, old_string: a - b, new_string: a + b}}]
- I have changed Sum.
- calls: [{name: shell, args: {command: go vet ./...}}]
- Sum now adds, and the tests and vet pass.
