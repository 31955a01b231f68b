;; Each entry tries one grant, and returns 0 if it has it. No request is ever sent.
(module
  (import "wasi_snapshot_preview1" "path_open" (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasched" "http_open" (func $http_open (param i32 i32 i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 16) "madeGEThttp://127.0.0.1:9/")
  ;; Creates the file "made" in its first folder.
  (func (export "write") (result i32)
    (i32.ne (i32.const 0)
      (call $path_open (i32.const 4) (i32.const 0) (i32.const 16) (i32.const 4) (i32.const 1) (i64.const 64) (i64.const 0) (i32.const 0) (i32.const 0))))
  (func (export "open") (result i32)
    (i32.lt_s (call $http_open (i32.const 20) (i32.const 3) (i32.const 23) (i32.const 19) (i32.const 0) (i32.const 0)) (i32.const 0))))
