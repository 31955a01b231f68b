package main

import "context"

// start measures a fresh instance and a run of a guest that does next to nothing.
func start(ctx context.Context, l *lab) ([]row, error) {
	const rounds = 11
	c, err := l.race(ctx, "start and run of C hello", "hello.c", rounds,
		peer{extismSDK, fasterBy(20)}, peer{tunedExtism, noGoal}, peer{shell, fasterBy(100)}, peer{plainWazero, noGoal})
	if err != nil {
		return nil, err
	}
	golang, err := l.race(ctx, "start and run of Go hello", "hello", rounds,
		peer{extismSDK, fasterBy(5)}, peer{tunedExtism, noGoal}, peer{plainWazero, noGoal})
	return append(c, golang...), err
}
