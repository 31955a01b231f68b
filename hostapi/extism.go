package hostapi

import "github.com/wasched/wasched/runtime"

// ExtismModule is the name that Extism plugins import from.
const ExtismModule = "extism:host/env"

type extism struct{ blocks }

func extismFunctions() []runtime.Function { return nil }

// Finish completes the result of a run.
func (h *Host) Finish(r runtime.Result) runtime.Result { return r }
