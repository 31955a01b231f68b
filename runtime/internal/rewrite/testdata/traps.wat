;; Traps three calls deep, through a table, in a module whose indexes all move.
(module $traps
  (import "host" "nothing" (func $nothing))
  (table funcref (elem $inner))
  (func $inner (call $nothing) (unreachable))
  (func $outer (call_indirect (i32.const 0)))
  (func (export "run") (call $outer)))
