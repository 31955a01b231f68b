;; Prints "asleep", waits for the file "1" in its first folder, sets its key "1", and asks to be run again in an hour.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_filestat_get" (func $stat (param i32 i32 i32 i32 i32) (result i32)))
  (import "wasched" "kv_set" (func $kv_set (param i32 i32 i32 i32) (result i32)))
  (import "wasched" "wake" (func $wake (param i32 i32) (result i64)))
  (memory (export "memory") 1)
  (data (i32.const 256) "1asleep\nin 1h")
  (func (export "_start")
    (i32.store (i32.const 0) (i32.const 257))
    (i32.store (i32.const 4) (i32.const 7))
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
    (i64.store (i32.const 88) (i64.const 50_000_000)) ;; the timeout of the subscription at 64
    (loop $absent
      (drop (call $poll_oneoff (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 16)))
      ;; The first release, which the tests of upgrades run, has that folder as descriptor 3.
      (br_if $absent (i32.and
        (i32.ne (i32.const 0) (call $stat (i32.const 3) (i32.const 0) (i32.const 256) (i32.const 1) (i32.const 512)))
        (i32.ne (i32.const 0) (call $stat (i32.const 4) (i32.const 0) (i32.const 256) (i32.const 1) (i32.const 512))))))
    (if (call $kv_set (i32.const 256) (i32.const 1) (i32.const 256) (i32.const 1)) (then (unreachable)))
    (drop (call $wake (i32.const 264) (i32.const 5)))))
