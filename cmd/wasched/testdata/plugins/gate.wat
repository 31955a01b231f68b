;; Waits for the file "1" in its first folder, copies stdin to stdout, waits for "2", and traps.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_filestat_get" (func $stat (param i32 i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 256) "12")
  (func $await (param $name i32)
    (i64.store (i32.const 88) (i64.const 20_000_000)) ;; the timeout of the subscription at 64
    (loop $absent
      (drop (call $poll_oneoff (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 16)))
      (br_if $absent (call $stat (i32.const 4) (i32.const 0) (local.get $name) (i32.const 1) (i32.const 512)))))
  (func (export "_start")
    (call $await (i32.const 256))
    (i32.store (i32.const 0) (i32.const 1024))
    (i32.store (i32.const 4) (i32.const 4096))
    (drop (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
    (call $await (i32.const 257))
    unreachable))
