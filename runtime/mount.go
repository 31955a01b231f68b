package runtime

// Mount grants a run one folder of the host, and all that is below it.
type Mount struct {
	// Host is the folder, and Guest the path at which the guest finds it, such as "/data".
	Host, Guest string
	// Writable allows changes. Without it, every change is refused.
	Writable bool
}
