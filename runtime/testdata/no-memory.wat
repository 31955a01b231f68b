;; Has no memory, and calls functions that need one and functions that do not.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_close" (func $fd_close (param i32) (result i32)))
  (import "test" "hook" (func $hook))
  (func (export "_start"))
  (func (export "hook") (result i32) (call $hook) (call $fd_close (i32.const 1)))
  (func (export "write") (result i32)
    (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
