;; Does nothing. Tests make versions of it by appending custom sections.
(module (memory (export "memory") 1) (func (export "_start")))
