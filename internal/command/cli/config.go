package cli

import (
	"encoding/json"
	"io"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/command/config"
)

func configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "config show|schema",
		Short:   "Show the resolved config, or its JSON Schema",
		Example: "  agentfsm config show --config agentfsm.yaml",
		Args:    Args(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return Args(1, 1)(cmd, nil) },
	}
	cmd.AddCommand(
		configSubcommand("show", "Print the config with its defaults and repairs, and without secrets",
			"  agentfsm config show --set repeated_tool_call_notice.threshold=5 --json", showConfig),
		configSubcommand("schema", "Print the config's JSON Schema, with texts in the config's language",
			"  agentfsm config schema --set language=ru", showSchema),
	)
	return cmd
}

func configSubcommand(name, short, example string, show func(w io.Writer, c config.Config, asJSON bool) error) *cobra.Command {
	var flags ConfigFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use: name, Short: short, Example: example, Args: Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := flags.Load(cmd)
			if err == nil {
				c, err = c.Resolved()
			}
			if err != nil {
				return err
			}
			return show(cmd.OutOrStdout(), c, asJSON)
		},
	}
	flags.Bind(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func showConfig(w io.Writer, c config.Config, asJSON bool) error {
	c = c.WithoutSecrets()
	if asJSON {
		return newEncoder(w, "  ").Encode(json.RawMessage(settings.JSON(c, true)))
	}
	return settings.WriteYAML(w, c)
}

func showSchema(w io.Writer, c config.Config, _ bool) error {
	return newEncoder(w, "  ").Encode(config.Schema(c.Policy.Language))
}
