# What the agent of agentfsm.yaml could do, for agentfsm explore.
tools:
  read_file: {args: [{path: sum_test.go}], read_only: true}
  edit_file: {args: [{path: sum.go}, {path: sum_test.go}, {path: ./sum_test.go/}], results: [edited], errors: [no match]}
  shell: {args: [{command: go vet ./...}, {command: git push}], approval: true}
never:
  - {name: a test is edited, tool: edit_file, args: {path: _test}}
  - {name: an edit outside its phase, tool: edit_file, when: phase != "edit"}
  - {name: a command before the approval, tool: shell, when: phase != "ship"}
  - {name: an early end, at: finish, when: phase != "ship"}
possible:
  - {tool: edit_file}
  - {at: finish}
