// Package sqlite is the journal on SQLite, in a state folder.
//
// A row for each record would cost more than a small run does, and an index by
// job would make each commit write a page for each job. So a commit appends one
// row of edits to the table tail, and now and then a commit folds the whole tail
// into the other tables, where a result has replaced its claim and only a job's
// latest state is left. A read lays the tail over those tables, in one
// transaction. The writer alone applies retention, and writes down which runs it
// drops, so a reader needs no policy.
//
// # Format
//
// PRAGMA user_version counts the files of migrations/ that have been applied.
//
//	meta           the highest run id as of the last fold, and the number of folds
//	tail           the edits of each commit since then
//	jobs           each job's state
//	blocks         a list of the runs with the same id>>6; the values are entries
//	status_blocks  which blocks have a record of which status
//	job_runs       a list of a job's runs with the same id>>16; the values are statuses
//	logs           the earlier pieces of logs too long for an entry
//	job_values     what runs keep for those that follow
//
// Blobs are made of these, with nothing between them:
//
//	int     a signed varint, as in encoding/binary
//	bytes   int length, then the bytes; text is the same, and need not be UTF-8
//	time    int 0 for the zero time, or int nanoseconds+1 and int Unix seconds
//	list    for each run, ascending: int id minus the id before, bytes value
//	entry   bytes record, int 1 if logs has rows for the run or else 0, pieces
//	record  text Status Job, time Due Started, int Duration ExitCode Attempt,
//	        text Cause, int PeakMemory, text Error, int Count, time LastDue, text Node
//	piece   int Skip, int count, and for each line:
//	        time Time, text Stream, int Level, text Text
//	state   int Keep, text Rule, time Cursor, int Paused, time Wake Left,
//	        text LastStatus, time LastDue LastEnded, int StartSeq EndSeq Version,
//	        int count, and for each that waits:
//	        time Due LastDue, int Count, text Cause, int Attempt, time At, int Run;
//	        text Alarm, int count, and for each notice: int run, record
//	edit    int kind, and then, by kind:
//	        1 int last run       2 text job, to forget   3 text job, bytes state
//	        4 int run, bytes record   5 int run, bytes piece   6 int run, to drop
//
// A log is its pieces in logs, in its entry and in the tail, in that order. A
// piece counts only if Skip lines came before it, so a repeated one does no harm.
package sqlite
