;; Recurses to various depths.
(module
  (func $dive (param $depth i32)
    (if (local.get $depth) (then (call $dive (i32.sub (local.get $depth) (i32.const 1))))))
  (func (export "_start") (call $dive (i32.const 400000)))
  (func (export "endless") (call $dive (i32.const -1)))
  (func (export "shallow") (local $round i32)
    (loop $again
      (call $dive (i32.const 5000))
      (br_if $again (i32.ne (local.tee $round (i32.add (local.get $round) (i32.const 1))) (i32.const 100))))))
