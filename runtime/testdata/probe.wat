;; One export for each thing that the tests ask of the sandbox. Most print raw bytes, and
;; return a WASI error number as their exit code.
(module
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_get" (func $args_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ_sizes_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $environ_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $clock_time_get (param i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_renumber" (func $fd_renumber (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_prestat_get" (func $fd_prestat_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_filestat_set_size" (func $fd_filestat_set_size (param i32 i64) (result i32)))
  ;; Whatever the test wants done in the middle of a run.
  (import "test" "hook" (func $hook))
  (memory (export "memory") 2)
  (global $initialized (mut i32) (i32.const 0))

  ;; Bytes 0 to 15 are the scratch space of $print and $read.
  (func $print (param $fd i32) (param $ptr i32) (param $len i32)
    (i32.store (i32.const 0) (local.get $ptr))
    (i32.store (i32.const 4) (local.get $len))
    (drop (call $fd_write (local.get $fd) (i32.const 0) (i32.const 1) (i32.const 8))))
  (func $read (result i32)
    (i32.store (i32.const 0) (i32.const 1024))
    (i32.store (i32.const 4) (i32.const 100000))
    (if (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)) (then (unreachable)))
    (i32.load (i32.const 8)))

  (func (export "_start"))
  (func (export "_initialize") (global.set $initialized (i32.add (global.get $initialized) (i32.const 1))))
  (func (export "initialized") (result i32) (global.get $initialized))
  (func (export "takes_one") (param i32))
  (func (export "gives_float") (result f64) (f64.const 1))

  ;; Prints from the second argument on, found by its pointer.
  (func (export "args") (local $second i32)
    (drop (call $args_sizes_get (i32.const 16) (i32.const 20)))
    (drop (call $args_get (i32.const 64) (i32.const 1024)))
    (local.set $second (i32.load (i32.const 68)))
    (call $print (i32.const 1) (local.get $second)
      (i32.sub (i32.add (i32.const 1024) (i32.load (i32.const 20))) (local.get $second))))
  (func (export "env")
    (drop (call $environ_sizes_get (i32.const 16) (i32.const 20)))
    (drop (call $environ_get (i32.const 64) (i32.const 1024)))
    (call $print (i32.const 1) (i32.const 1024) (i32.load (i32.const 20))))
  (func (export "date")
    (drop (call $clock_time_get (i32.const 0) (i64.const 0) (i32.const 16)))
    (call $print (i32.const 1) (i32.const 16) (i32.const 8)))
  (func (export "random")
    (drop (call $random_get (i32.const 16) (i32.const 32)))
    (call $print (i32.const 1) (i32.const 16) (i32.const 32)))
  (func (export "cat_to_stderr") (local $n i32)
    (loop $again
      (call $print (i32.const 2) (i32.const 1024) (local.tee $n (call $read)))
      (br_if $again (local.get $n))))

  ;; Polls the subscriptions on standard input, and prints the events.
  (func (export "poll") (result i32)
    (call $poll_oneoff (i32.const 1024) (i32.const 4096) (i32.div_u (call $read) (i32.const 48)) (i32.const 16))
    (call $print (i32.const 1) (i32.const 4096) (i32.mul (i32.load (i32.const 16)) (i32.const 32))))

  ;; Each of these calls is one byte too far, and the sum of their errors is returned.
  (func (export "bad_pointers") (result i32)
    (call $args_sizes_get (i32.const 131069) (i32.const 0))
    (i32.add (call $args_get (i32.const 0) (i32.const 131073)))
    (i32.add (call $clock_time_get (i32.const 0) (i64.const 0) (i32.const 131065)))
    (i32.add (call $random_get (i32.const 1) (i32.const 131072)))
    (i32.add (call $poll_oneoff (i32.const 131025) (i32.const 0) (i32.const 1) (i32.const 0))))

  ;; One fd_write of 8,192 buffers, each the whole memory.
  (func (export "write_a_gigabyte") (local $at i32)
    (loop $next
      (i32.store offset=4 (local.get $at) (i32.const 131072))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 65536))))
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 8192) (i32.const 70000))))
  (func (export "truncate_stdout") (result i32) (call $fd_filestat_set_size (i32.const 1) (i64.const 0)))
  (func (export "renumber") (result i32) (call $fd_renumber (i32.const 1) (i32.const 2000000000)))
  (func (export "find_folder") (result i32) (call $fd_prestat_get (i32.const 3) (i32.const 16)))

  ;; Returns whether any bit of a grown memory was set, and sets them all.
  (func (export "scavenge") (result i32) (local $at i32) (local $seen i64)
    (drop (memory.grow (i32.const 2)))
    (loop $next
      (local.set $seen (i64.or (local.get $seen) (i64.load (local.get $at))))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 262144))))
    (memory.fill (i32.const 0) (i32.const 255) (i32.const 262144))
    (call $hook)
    (i64.ne (local.get $seen) (i64.const 0)))
  (func $grow_all (export "grow_all")
    (loop $again (br_if $again (i32.ne (memory.grow (i32.const 1)) (i32.const -1)))))
  (func (export "grow_all_and_exit") (call $grow_all) (call $proc_exit (i32.const 2)))

  (func (export "hook") (call $hook))
  (func (export "hook_and_exit") (call $hook) (call $proc_exit (i32.const 0)) (unreachable))
  (func (export "hook_and_spin") (call $hook) (loop $again (br $again)))
  (func (export "exit_3") (call $proc_exit (i32.const 3)))

  (func $inner (export "inner") (unreachable))
  (func (export "outer") (call $inner))
  ;; Function 41 has no name but that of its export.
  (func (export "clear\1b[2J\nscreen") (param $depth i32)
    (if (i32.eqz (local.get $depth)) (then (unreachable)))
    (call 41 (i32.sub (local.get $depth) (i32.const 1))))
  (func (export "deep_trap") (call 41 (i32.const 1000)))
  (func (export "hook_and_grow_all") (call $hook) (call $grow_all) (call $hook)))
