;; Writes to a file until that fails, and exits with the error's number.
(module
  (import "wasi_snapshot_preview1" "path_open" (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 2)
  (data (i32.const 256) "tmp/fullout/fullfull\n")
  (func $fill (param $path i32) (result i32) (local $error i32)
    (local.set $error (call $path_open (i32.const 3) (i32.const 0) (local.get $path) (i32.const 8)
      (i32.const 1) (i64.const 64) (i64.const 0) (i32.const 0) (i32.const 16)))
    (i64.store (i32.const 0) (i64.const 0x1_0000_0001_0000)) ;; the second page, as an iovec
    (loop $more
      (if (i32.eqz (local.get $error)) (then
        (local.set $error (call $fd_write (i32.load (i32.const 16)) (i32.const 0) (i32.const 1) (i32.const 8)))
        (br $more))))
    (local.get $error))
  (func (export "tmp") (result i32) (call $fill (i32.const 256)))
  (func (export "out") (result i32) (call $fill (i32.const 264)))
  ;; Fills /tmp, says so, and sleeps for a minute.
  (func (export "hold")
    (drop (call $fill (i32.const 256)))
    (i64.store (i32.const 0) (i64.const 0x5_0000_0110))
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
    (i64.store (i32.const 88) (i64.const 60_000_000_000)) ;; the timeout of the subscription at 64
    (drop (call $poll_oneoff (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 16)))))
