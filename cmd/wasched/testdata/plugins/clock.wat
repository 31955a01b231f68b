;; Prints an escape sequence, and then exits with the hour of its clock, in UTC,
;; once it has seen that clock move.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $clock_time_get (param i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\00\01\00\00\05\00\00\00")
  (data (i32.const 256) "\1b[2J\n")
  (func $now (result i64)
    (drop (call $clock_time_get (i32.const 0) (i64.const 1) (i32.const 16)))
    (i64.load (i32.const 16)))
  (func (export "_start") (local $first i64)
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
    (local.set $first (call $now))
    (loop $still (br_if $still (i64.eq (call $now) (local.get $first))))
    (call $proc_exit (i32.wrap_i64
      (i64.rem_u (i64.div_u (local.get $first) (i64.const 3_600_000_000_000)) (i64.const 24))))))
