;; Recurses deeply in its start section.
(module
  (func $dive (param $depth i32)
    (if (local.get $depth) (then (call $dive (i32.sub (local.get $depth) (i32.const 1))))))
  (func $early (call $dive (i32.const 400000)))
  (start $early)
  (func (export "_start")))
