;; Lends its run and its memory to a test, which makes a series of host calls in its name.
(module
  (import "test" "script" (func $script))
  (memory (export "memory") 32)
  (func (export "_start") (call $script)))
