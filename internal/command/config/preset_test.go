package config

import (
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/base/settings"
)

func TestEveryPresetIsACleanConfig(t *testing.T) {
	for name, text := range presets {
		var byFile, byName Config
		if warnings, err := byFile.Load(write(t, text), "preset="+name); err != nil || len(warnings) > 0 {
			t.Errorf("%s: %q, %v", name, warnings, err)
		}
		_, err := byName.Load("", "preset="+name)
		if got, want := string(settings.JSON(byName, false)), string(settings.JSON(byFile, false)); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, want)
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
