;; Adds one "x" to the value of its key "n", and prints the result.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasched" "kv_get" (func $kv_get (param i32 i32 i32 i32) (result i32)))
  (import "wasched" "kv_set" (func $kv_set (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 16)
  (data (i32.const 16) "n")
  (func (export "_start") (local $n i32)
    (local.set $n (i32.add (i32.const 1) (call $kv_get (i32.const 16) (i32.const 1) (i32.const 0) (i32.const 0))))
    (if (i32.eqz (local.get $n)) (then (local.set $n (i32.const 1)))) ;; not found
    (memory.fill (i32.const 32) (i32.const 120) (local.get $n))
    (if (call $kv_set (i32.const 16) (i32.const 1) (i32.const 32) (local.get $n)) (then (unreachable)))
    (i32.store8 offset=32 (local.get $n) (i32.const 10))
    (i32.store (i32.const 0) (i32.const 32))
    (i32.store (i32.const 4) (i32.add (local.get $n) (i32.const 1)))
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))
