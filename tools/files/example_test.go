package files_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"

	"github.com/agentfsm/agentfsm/tools"
	"github.com/agentfsm/agentfsm/tools/files"
)

func ExampleNew() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	set, err := files.New(dir, files.Options{})
	if err != nil {
		log.Fatal(err)
	}

	// An agent does this for each call, and keeps the notes with the run.
	notes := map[string]string{}
	step := 0
	call := func(name, args string) {
		step++
		for _, tool := range set {
			if tool.Spec().Name != name {
				continue
			}
			out, err := tool.Call(context.Background(), tools.Invocation{Step: step, Args: []byte(args), Notes: notes})
			maps.Copy(notes, out.Notes)
			if err != nil {
				out.Text = err.Error()
			}
			fmt.Println(out.Text)
		}
	}

	call("create_file", `{"path": "list.txt", "content": "milk\n"}`)
	if err := os.WriteFile(filepath.Join(dir, "list.txt"), []byte("milk\neggs\n"), 0o644); err != nil {
		log.Fatal(err)
	}
	call("edit_file", `{"path": "list.txt", "old_string": "milk", "new_string": "tea"}`)
	call("edit_file", `{"path": "list.txt", "old_string": "milk", "new_string": "tea"}`)
	// Output:
	// Created list.txt (5 bytes).
	// cannot edit "list.txt": it has changed since you last saw it. The edit would change this text:
	// 1	milk
	// 2	eggs
	// The file is not edited yet. Make the same edit_file call again, and it will work
	// Edited list.txt: replaced 1 occurrence, on line 1.
}
