package journal

import "time"

// JobState is all that policies know of a job's past: none of them reads records.
type JobState struct {
	Job      string
	Rule     string    // the key of the rule that Cursor belongs to
	RuleText string    // that rule, as calendar.Restore reads it; empty if it has no slots, or is not known
	Cursor   time.Time // every slot up to here is in a record, in Waiting, or passed in a pause
	// After an edit of the rule, the slots up to Edited are those of Owed, which has a line of
	// text for what each old rule shares with the new one. Both are cleared once none of those is left.
	Owed   string
	Edited time.Time

	Paused bool
	// Keep is how many ok records to keep, and how many others that have ended:
	// those with the highest run ids. A log goes with its record.
	Keep    int
	Waiting []Waiting // slots, retries and the like; see [Queued] for the rest
	Wake    time.Time // when the job asked to be run again
	Left    time.Time // when the job was removed; zero while it is there
	Version int64     // counts the changes to its values

	// The run that ended last.
	LastStatus Status
	LastDue    time.Time
	LastEnded  time.Time
	LastOK     time.Time // when the last ok run ended
	// LastRun is the ok run that followers are given. Unkept says that it had an output, but no follower to keep that for.
	LastRun int64
	Unkept  bool

	// Trouble is the latest failure since the last ok run or, with none, the first slot
	// that was lost since then. The record is shared, and never changed in place.
	Trouble *Record
	Alarm   Standing // StandingFailing or StandingMissed once no retry is left to mend Trouble; else empty
	Fault   string   // why the job's program cannot be loaded
	Told    Standing // the worst that a notice has told of since the job was last ok
	Notices []Notice // not yet delivered, oldest first

	// Chains compare two readings of a counter, which no clock change upsets: when the job
	// last took a slot from its parents, and when its last run that nobody asked for ended.
	StartSeq, EndSeq int64
	// Joining is since when all its parents are ok, while it waits for their runs of that moment.
	Joining time.Time
}

// Waiting is a run that is wanted but not yet claimed, or a range of them.
type Waiting struct {
	Due     time.Time `json:"due"`
	LastDue time.Time `json:"last_due"`
	Count   int64     `json:"count"` // the slots from Due to LastDue
	Cause   Cause     `json:"cause"`
	Attempt int       `json:"attempt"`
	At      time.Time `json:"at,omitzero"`  // the end of a retry's delay; for a follower, when a parent was first ok
	Run     int64     `json:"run,omitzero"` // the id promised to a trigger
	Origin  Origin    `json:"origin,omitzero"`
	Parcel  int64     `json:"parcel,omitzero"` // names the parts of its input, if it has one
	RetryOf int64     `json:"retry_of,omitzero"`
	By      string    `json:"by,omitzero"`
}

// Origin ties a run that was asked for to its descendants along chains, which share it and
// its due time. It is zero for an ordinary run, and else the run id that whoever asked was given.
type Origin int64

// SlotOrigin is the origin of the runs of jobs that catch up on all. Their due times tell them apart.
const SlotOrigin Origin = -1

// Queued is something of a job's that is stored by itself, and not with its progress, since it is
// large or there may be thousands. Unless it has a Part or a Delivery, it is a run that was asked
// for and waits, a follower's place for an origin, or what is left of a backfill.
type Queued struct {
	Job string
	Seq int64 // its key among the job's, and their order
	Waiting
	// Settled says that it has its record and will not run. It stays while the origin is on
	// its way through another parent, which must not start it again.
	Settled bool
	Rule    string // the text of the rule that has its slots, if Count is over 1
	Tally   Tally  // of a backfill

	// Part belongs to the input of whatever has the same Parcel. With the Seq 0, it has the output of [JobState.LastRun].
	Part *Input
	// Delivery has the keys of a hook's delivery, which came At a time and was given the Run.
	Delivery []string

	Gone bool // in a batch: delete the one with this key
}

// Tally is what a backfill was asked for, and how it has fared.
type Tally struct {
	First    time.Time `json:"first,omitzero"`
	Total    int64     `json:"total,omitzero"` // slots
	Parallel int       `json:"parallel,omitzero"`
	Failed   int64     `json:"failed,omitzero"` // of its runs and their followers: those that have failed or were passed over
}

// Standing is how a job is doing, in a word.
type Standing string

// The standings. Of those that hold, a job has the one that comes first here.
const (
	StandingDisabled   Standing = "disabled"
	StandingPaused     Standing = "paused"
	StandingCannotLoad Standing = "cannot_load"
	StandingFailing    Standing = "failing" // a run failed with no retry left, and none has been ok since
	StandingMissed     Standing = "missed"  // a slot was lost by no fault of the job's, and no run has been ok since
	StandingOK         Standing = "ok"
)

// Standings lists every standing.
func Standings() []Standing {
	return []Standing{StandingDisabled, StandingPaused, StandingCannotLoad, StandingFailing, StandingMissed, StandingOK}
}

// Troubled reports whether somebody should look at a job that stands so.
func (s Standing) Troubled() bool {
	return s == StandingCannotLoad || s == StandingFailing || s == StandingMissed
}

// Notice is the news that a job has fallen into trouble, or is [StandingOK] again. If no run
// is the cause, as when a program is lost or back, the record has an id of its own and no Status.
type Notice struct {
	Event Standing
	Record
}
