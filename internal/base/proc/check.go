package proc

import (
	"context"
	"fmt"
)

// Check makes a check of a shell command, which passes if the command exits with 0.
func Check(dir, command string) func(ctx context.Context, reply string) error {
	return func(ctx context.Context, _ string) error {
		output, code, err := Shell(ctx, dir, command)
		if err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		if code != 0 {
			return fmt.Errorf("exit code %d\n%s", code, output)
		}
		return nil
	}
}
