;; Keeps the first 200 bytes of its variables in its state, under the key "k".
(module
  (import "wasi_snapshot_preview1" "environ_get" (func $environ_get (param i32 i32) (result i32)))
  (import "wasched" "kv_set" (func $kv_set (param i32 i32 i32 i32) (result i32)))
  (import "wasched" "kv_keys" (func $kv_keys (param i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "k")
  (func (export "_start") (result i32)
    (drop (call $environ_get (i32.const 512) (i32.const 1024)))
    (drop (call $kv_set (i32.const 0) (i32.const 1) (i32.const 1024) (i32.const 200)))
    ;; It exits with 0 if it sees no other key.
    (i32.sub (call $kv_keys (i32.const 16) (i32.const 100)) (i32.const 5))))
