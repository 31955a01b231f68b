// Package cluster is what several machines add to a node, with PostgreSQL as all that they
// share: membership (session), claims (dispatcher and supervisor at the leader, worker and
// reporter at each node) and publishing (publisher, precedence, releases). [Member] joins them.
//
// Every node works, and one that has files may lead. The leader holds an advisory
// lock, runs the same scheduler as a single machine does, and makes every write on
// the connection that holds the lock, which fences it off once it is deposed. It
// publishes its files as a release, which is what all nodes run.
//
// A run is a row of the table claims, and each of its steps happens once:
//
//  1. The leader claims the slot, inserts the row and gives River a ticket, all in
//     one transaction.
//  2. A node that River gives the ticket sets the row's node, if nobody has, and
//     only then starts. So a ticket may safely be handed out again.
//  3. That node sets the row's outcome, if it has none. The leader sets it instead
//     when the node has fallen silent, so a late result finds its place taken.
//  4. The leader commits the record and the job's state, and deletes the row. If it
//     dies first, its successor finds the row as it was.
//
// A node may run only while it holds a lease, which each heartbeat renews, and which
// ends before the leader can take the node for dead. So a run that is declared lost
// has been stopped, unless its whole process is frozen.
package cluster

import "time"

const (
	beatEvery   = time.Second
	leaseFor    = 6 * time.Second // from the sending of the last heartbeat that arrived
	deadAfter   = 8 * time.Second // from its arrival
	askWithin   = 5 * time.Second // for a small statement
	writeLimit  = time.Minute     // for one that may be large
	retryEvery  = 250 * time.Millisecond
	settleEvery = 50 * time.Millisecond // between looks at the last runs of a node that stops
)

// DefaultQueue is the queue of the jobs, and the nodes, that name none.
const DefaultQueue = "default"
