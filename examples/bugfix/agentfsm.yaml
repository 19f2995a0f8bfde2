# A bug is fixed in three phases, and a person approves the last one.
files: {writable: read}
workflow:
  start: plan
  phases:
    plan:
      prompt: Find the cause of the bug. Change nothing.
      tools: [read_file, grep, list_files]
      steps: 10
      next: edit
    edit:
      prompt: Make the change.
      tools: ["*_file", grep]
      check: go test ./...
      on_fail: plan
      next: ship
    ship:
      prompt: Vet the change, and say what you did.
      approval: true
      tools: [shell]
rules:
  - {tool: shell, args: {command: 'go (test|vet) \./\.\.\.'}, action: allow}
  - {tool: read_file, action: allow}
  - {tool: "*_file", args: {path: '_test\.go$'}, action: deny, text: Leave the tests as they are.}
