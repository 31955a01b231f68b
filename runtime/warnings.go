package runtime

// Warnings returns, as whole sentences, what about this machine keeps plugins from running
// as well as they could. A program shows them at its start.
func (r *Runtime) Warnings() []string {
	var warnings []string
	if err := nativeCode(); err != nil {
		warnings = append(warnings, "Plugins are interpreted, which is about 30 times slower and overflows at a shallower stack, because "+err.Error()+".")
	}
	return warnings
}
