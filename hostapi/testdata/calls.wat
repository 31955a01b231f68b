;; Makes one host call with the parameters that it reads from stdin, and prints what came of it.
;;
;; stdin:  four i64 parameters, then bytes that land at address 1024
;; stdout: the result as an i64, then the 64KiB at address 65536, which start as "."
(module
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasched" "log" (func $log (param i32 i32 i32)))
  (import "wasched" "next_time" (func $next_time (param i32 i32 i64) (result i64)))
  (import "wasched" "job_info" (func $job_info (param i32 i32 i32 i32) (result i32)))
  (import "wasched" "list_jobs" (func $list_jobs (param i32 i32) (result i32)))
  (import "wasched" "wake" (func $wake (param i32 i32) (result i64)))
  (memory (export "memory") 4)

  (func $start
    (memory.fill (i32.const 65536) (i32.const 46) (i32.const 65536))
    (i32.store (i32.const 0) (i32.const 992))
    (loop $more
      (i32.store (i32.const 4) (i32.sub (i32.const 262144) (i32.load (i32.const 0))))
      (drop (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
      (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.load (i32.const 8))))
      (br_if $more (i32.load (i32.const 8)))))

  (func $param (param $i i32) (result i32)
    (i32.load offset=992 (i32.mul (local.get $i) (i32.const 8))))

  (func $finish (param $result i64)
    (i64.store (i32.const 65528) (local.get $result))
    (i32.store (i32.const 0) (i32.const 65528))
    (i32.store (i32.const 4) (i32.const 65544))
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))

  (func (export "log")
    (call $start)
    (call $log (call $param (i32.const 0)) (call $param (i32.const 1)) (call $param (i32.const 2)))
    (call $finish (i64.const 0)))

  (func (export "next_time")
    (call $start)
    (call $finish
      (call $next_time (call $param (i32.const 0)) (call $param (i32.const 1)) (i64.load (i32.const 1008)))))

  (func (export "wake")
    (call $start)
    (call $finish (call $wake (call $param (i32.const 0)) (call $param (i32.const 1)))))

  (func (export "job_info")
    (call $start)
    (call $finish (i64.extend_i32_s
      (call $job_info
        (call $param (i32.const 0)) (call $param (i32.const 1))
        (call $param (i32.const 2)) (call $param (i32.const 3))))))

  (func (export "list_jobs")
    (call $start)
    (call $finish (i64.extend_i32_s
      (call $list_jobs (call $param (i32.const 0)) (call $param (i32.const 1)))))))
