// Package std makes Go's standard library at home in a plugin. Import it for its effect:
//
//	import _ "github.com/wasched/wasched/sdk/go/std"
//
// Then http.Get and all else on [net/http.DefaultTransport] reach the job's `hosts`, and
// [time.Local] is the job's zone. Outside a plugin it does nothing.
package std
