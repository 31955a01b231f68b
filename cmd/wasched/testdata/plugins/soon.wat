;; Asks to be run again in a second.
(module
  (import "wasched" "wake" (func $wake (param i32 i32) (result i64)))
  (memory (export "memory") 1)
  (data (i32.const 0) "in 1s")
  (func (export "_start")
    (drop (call $wake (i32.const 0) (i32.const 5)))))
