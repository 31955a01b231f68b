package sqlite

import (
	_ "embed"
	"fmt"
)

//go:embed migrations/0001.sql
var format1 string

// migrations[n] turns format n into format n+1. A released one never changes.
var migrations = []string{format1}

func formatOf(c *conn) (format int, err error) {
	switch err := c.get(`PRAGMA user_version`, nil, &format); {
	case err != nil:
		return 0, err
	case format <= 0:
		return 0, damage("it is not a journal of wasched")
	case format > len(migrations):
		return 0, fmt.Errorf("%w (format %d, and this one reads up to %d); upgrade wasched", ErrNewer, format, len(migrations))
	}
	return format, nil
}

// migrate applies the steps that a database lacks, each whole or not at all.
func migrate(c *conn, steps []string, format int) error {
	for ; format < len(steps); format++ {
		err := c.transact(beginWrite, func() error {
			return c.exec(fmt.Sprintf("%s;\nPRAGMA user_version = %d", steps[format], format+1))
		})
		if err != nil {
			return fmt.Errorf("cannot set up format %d: %w", format+1, err)
		}
	}
	return nil
}
