package config

import (
	"strings"
	"testing"
)

func TestEveryPresetIsACleanConfig(t *testing.T) {
	for _, name := range PresetNames() {
		if warnings, err := new(Config).Load("", "preset="+name); err != nil || len(warnings) > 0 {
			t.Errorf("%s: %q, %v", name, warnings, err)
		}
	}
}

func TestAPresetLiesUnderTheFile(t *testing.T) {
	var c Config
	if _, err := c.Load(write(t, "nudge: {on_finish: true}"), "preset=unattended"); err != nil || !*c.Policy.Nudge.OnFinish {
		t.Errorf("the preset won over the file: %v", err)
	}
}

func TestAnUnknownPresetIsAnErrorThatListsTheKnown(t *testing.T) {
	if _, err := new(Config).Load("", "preset=fast"); err == nil || !strings.Contains(err.Error(), "unattended") {
		t.Errorf("got %v", err)
	}
}
