package runtime

import (
	"fmt"

	"github.com/wasched/wasched/runtime/descriptor"
)

// Warnings returns, as whole sentences, what about this machine keeps plugins from running
// as well as they could. A program shows them at its start.
func (r *Runtime) Warnings() []string {
	var warnings []string
	if err := nativeCode(); err != nil {
		warnings = append(warnings, "Plugins are interpreted, which is about 30 times slower and overflows at a shallower stack, because "+err.Error()+".")
	}
	if limit := descriptor.Limit(); limit < descriptor.Ample {
		warnings = append(warnings, fmt.Sprintf("The limit on open files is %d, with which busy jobs may run short: raise it to %d or more (ulimit -n, LimitNOFILE).",
			limit, descriptor.Ample))
	}
	return warnings
}
