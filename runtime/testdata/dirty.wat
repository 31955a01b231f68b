;; Shows the state that it starts in, and then changes all of it that a guest can.
(module
  (import "test" "hook" (func $hook))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory 2 64)
  (data (i32.const 100) "first")
  (data (i32.const 70000) "second")
  (global $i (mut i32) (i32.const 1))
  (global $l (mut i64) (i64.const 2))
  (global $f (mut f32) (f32.const 3))
  (global $d (mut f64) (f64.const 4))

  ;; Puts the globals and the memory's size where the host can see them.
  (func $show (export "show")
    (i32.store (i32.const 0) (global.get $i))
    (i64.store (i32.const 8) (global.get $l))
    (f32.store (i32.const 16) (global.get $f))
    (f64.store (i32.const 24) (global.get $d))
    (i32.store (i32.const 32) (memory.size)))

  (func (export "change") (param $n i32)
    (global.set $i (local.get $n))
    (global.set $l (i64.shl (i64.extend_i32_u (local.get $n)) (i64.const 30)))
    (global.set $f (f32.convert_i32_u (local.get $n)))
    (global.set $d (f64.convert_i32_u (local.get $n))))

  (func (export "grow") (param $pages i32) (result i32) (memory.grow (local.get $pages)))
  (func (export "exit") (call $exit (i32.const 3)))
  (func (export "trap") unreachable)
  (func (export "spin") (loop $again (br $again)))
  (func (export "_start") (call $show) (call $hook)))
