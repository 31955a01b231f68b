package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/scheduler/journal"
)

// Values implements [journal.Journal].
func (db *DB) Values(ctx context.Context, job string) (journal.Values, error) {
	values := journal.Values{}
	if !isText(job) {
		return values, nil
	}
	var pairs []byte
	p := byIndex()
	p.Queue(`SELECT pairs FROM job_values WHERE job = $1`, job).Query(each(func() error {
		return codec.DecodeBucket(values, pairs)
	}, &pairs))
	return values, db.Pool.SendBatch(ctx, p).Close()
}

// valueChanges is what a batch does to values, and the buckets that this was found to change.
type valueChanges struct {
	sets map[codec.Bucket]journal.Values
	old  map[codec.Bucket][]byte
}

// queueTakeValues deletes the buckets that are to change, and learns what they held.
func queueTakeValues(p *pgx.Batch, changes []journal.Change) valueChanges {
	cleared, sets := codec.Spread(changes)
	v := valueChanges{sets, map[codec.Bucket][]byte{}}
	if len(cleared) > 0 {
		p.Queue(`DELETE FROM job_values WHERE job = ANY($1)`, cleared)
	}
	if len(sets) == 0 {
		return v
	}
	var jobs []string
	var indexes []int
	for bucket := range sets {
		jobs, indexes = append(jobs, bucket.Job), append(indexes, bucket.Index)
	}
	var bucket codec.Bucket
	var pairs []byte
	// The subquery rules out a join, which might read the whole table.
	p.Queue(`DELETE FROM job_values WHERE ctid = ANY(ARRAY(
			SELECT (SELECT ctid FROM job_values WHERE job = changed.job AND bucket = changed.bucket)
			FROM unnest($1::text[], $2::smallint[]) AS changed (job, bucket)
		)) RETURNING job, bucket, pairs`, jobs, indexes).Query(each(func() error {
		v.old[bucket] = pairs
		return nil
	}, &bucket.Job, &bucket.Index, &pairs))
	return v
}

// queuePut inserts the changed buckets that are not empty.
func (v valueChanges) queuePut(p *pgx.Batch) error {
	var jobs []string
	var indexes []int
	var blobs [][]byte
	for bucket, set := range v.sets {
		pairs, err := codec.ChangeBucket(v.old[bucket], set)
		if err != nil {
			return err
		}
		if len(pairs) > 0 {
			jobs, indexes, blobs = append(jobs, bucket.Job), append(indexes, bucket.Index), append(blobs, pairs)
		}
	}
	if len(jobs) > 0 {
		p.Queue(`INSERT INTO job_values SELECT unnest($1::text[]), unnest($2::smallint[]), unnest($3::bytea[])`, jobs, indexes, blobs)
	}
	return nil
}
