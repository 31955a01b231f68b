;; Prints its variables on one line, and sleeps for 25 ms.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ_sizes_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $environ_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "_start") (local $at i32)
    (drop (call $environ_sizes_get (i32.const 16) (i32.const 4))) ;; the size lands in the iovec at 0
    (drop (call $environ_get (i32.const 512) (i32.const 1024)))
    (loop $next
      (if (i32.eqz (i32.load8_u offset=1024 (local.get $at)))
        (then (i32.store8 offset=1024 (local.get $at) (i32.const 32))))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.load (i32.const 4)))))
    (i32.store8 offset=1023 (local.get $at) (i32.const 10))
    (i32.store (i32.const 0) (i32.const 1024))
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
    (i64.store (i32.const 88) (i64.const 25_000_000)) ;; the timeout of the subscription at 64
    (drop (call $poll_oneoff (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 16)))))
