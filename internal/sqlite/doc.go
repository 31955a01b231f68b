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
// PRAGMA user_version is the format's number.
//
//	meta           the highest run id as of the last fold, and the number of folds
//	tail           the edits of each commit since then
//	jobs           each job's progress
//	queued         each run that was asked for and waits, and the inputs that are still needed; not in the tail
//	blocks         a list of the runs with the same id>>6; the values are entries
//	status_blocks  which blocks have a record of which status
//	job_runs       a list of a job's runs with the same id>>16; the values are statuses
//	logs           the earlier pieces of logs too long for an entry
//	log_sizes      the bytes that each run has in logs
//	job_values     what runs keep for those that follow; not in the tail
//
// Records, states, lines, queued runs and values are the blobs of package codec.
// What holds them is made of these, with nothing between them:
//
//	int     a signed varint, as in encoding/binary
//	bytes   int length, then the bytes
//	list    for each run, ascending: int id minus the id before, bytes value
//	entry   bytes record, int 1 if logs has rows for the run or else 0, pieces
//	piece   int Skip, bytes lines
//	edit    int kind, and then, by kind:
//	        1 int last run       2 bytes job, to forget   3 bytes job, bytes state
//	        4 int run, bytes record   5 int run, bytes piece   6 int run, to drop
//
// A log is its pieces in logs, in its entry and in the tail, in that order. A
// piece counts only if Skip lines came before it, so a repeated one does no harm.
// One with the Skip -1 holds the run's input and output in place of lines.
package sqlite
