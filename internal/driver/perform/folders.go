package perform

import (
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/argument"
	"github.com/agentfsm/agentfsm/internal/base/disk"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/llm"
)

// Folders returns what the disk says of the paths in calls, by their index, for those that a
// pattern of the policy's may meet. A tool's folder is "" if it is not known.
func Folders(p guards.Policy, calls []llm.Call, folderOf func(tool string) string) (folders map[int]argument.Folder) {
	rules := slices.Concat(p.RuleLists()...)
	for i, c := range calls {
		met := slices.ContainsFunc(rules, func(r guards.Rule) bool { return len(r.Args) > 0 && history.Fits(r.Tool, c.Name) })
		if !met || folderOf(c.Name) == "" || len(argument.Read(c.Args, argument.Folder{}).Paths()) == 0 {
			continue
		}
		if folders == nil {
			folders = map[int]argument.Folder{}
		}
		folders[i+1] = disk.Look(folderOf(c.Name), c.Args)
	}
	return folders
}
