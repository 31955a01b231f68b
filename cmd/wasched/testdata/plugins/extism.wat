;; An Extism plugin, and a library whose constructors must run before hs_init.
(module
  (import "extism:host/env" "input_offset" (func $input (result i64)))
  (import "extism:host/env" "input_length" (func $length (result i64)))
  (import "extism:host/env" "output_set" (func $output (param i64 i64)))
  (import "extism:host/env" "error_set" (func $error (param i64)))
  (memory (export "memory") 1)
  (global $stage (mut i32) (i32.const 0))
  (func (export "__wasm_call_ctors") (global.set $stage (i32.const 4)))
  (func (export "hs_init") (param i32 i32) (global.set $stage (i32.mul (global.get $stage) (i32.const 10))))
  (func (export "stage") (result i32) (global.get $stage))
  (func (export "echo") (call $output (call $input) (call $length)))
  (func (export "fail") (call $error (call $input))))
