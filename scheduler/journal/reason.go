package journal

// The reasons that a record gives, as its Error, when wasched and not the job ended a run or
// passed over a slot. Those with verbs take the names of jobs, or what a slot waited for.
const (
	WhyBusy      = "the job was still running or waiting"
	WhyStarved   = "the job was still waiting for %s"
	WhyStalled   = "the scheduler was held up, by its disk or its machine"
	WhyReplaced  = "replaced by a newer run"
	WhyAway      = "due while the scheduler was down or suspended"
	WhyLate      = "could not start within max_late"
	WhyLateFor   = WhyLate + ": it waited for %s"
	WhyChanged   = "the schedule was changed"
	WhyUnknown   = "the schedule was changed while the scheduler was down, and the old one is not known"
	WhyDisabled  = "the job was disabled"
	WhyPaused    = "the job was paused"
	WhyEarly     = "due by a clock that then went back"
	WhyNoRetries = "retries was lowered"
	WhyCanceled  = "canceled on request"
	WhyShutdown  = "canceled at shutdown"

	WhyOvertaken = "a later slot came before this one could start"
	WhyParent    = "it follows %s, which was not ok (%s)"
	WhyNeverOK   = "it follows %s, which has had no ok run"
	WhyUnkept    = "it follows %s, whose last output is from before it had a follower"
	WhyFull      = "too many runs were waiting for the job"

	WhyCrash     = "the process ended during the run"
	WhyAbandoned = "the scheduler stopped without waiting for the run"
	WhyLarge     = "the output is over the limit of 1MiB"
	WhyOutdated  = "the job's state changed during this run, so this run's changes to it were not kept"
)
