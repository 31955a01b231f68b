package main

import "context"

// compute measures what an enforced timeout costs a guest that only calculates.
func compute(ctx context.Context, l *lab) ([]row, error) {
	const rounds = 7
	peers := []peer{{plainWazero, atMost(1.15)}, {closingWazero, fasterBy(4)}}
	c, err := l.race(ctx, "C sieve and matrix product", "loops.c", rounds, peers...)
	if err != nil {
		return nil, err
	}
	golang, err := l.race(ctx, "Go sort, JSON and deflate", "work", rounds, peers...)
	return append(c, golang...), err
}
