package descriptor

// Limit returns how many handles Windows allows a process.
func Limit() int { return 1 << 24 }
