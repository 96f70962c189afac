; One call from Python, and the way out of it when it fails.

; A pthread_key_t has 32 bits on Linux, where the rest stays zero, and 64 on macOS.
@frame_key = internal global i64 0

declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i64)
declare i32 @pthread_setspecific(i64, ptr)
declare i64 @pthread_self()
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn

define void @sparse_opt.start(i64 %main_thread, ptr %dispatcher) {
  call i32 @pthread_key_create(ptr @frame_key, ptr null)
  call i32 @pthread_key_create(ptr @floor_key, ptr null)
  store i64 %main_thread, ptr @main_thread
  store ptr %dispatcher, ptr @dispatcher
  call void @reset_pool()
  ret void
}

; The thread that has forked is the child's only one, and so its main thread.
define void @sparse_opt.after_fork() {
  %thread = call i64 @pthread_self()
  store i64 %thread, ptr @main_thread
  call void @return_sigint()
  call void @reset_pool()
  ret void
}

define internal ptr @current_frame() {
  %key = load i64, ptr @frame_key
  %frame = call ptr @pthread_getspecific(i64 %key)
  ret ptr %frame
}

define internal ptr @current_call() {
  %frame = call ptr @current_frame()
  %call = load ptr, ptr %frame
  ret ptr %call
}

define internal i32 @status_of(ptr %call) {
  %field = getelementptr %call, ptr %call, i64 0, i32 3
  %status = load atomic i32, ptr %field monotonic, align 4
  ret i32 %status
}

; The first failure of a call is the one that counts. protocol.py lists the negative ones.
define internal void @set_status(ptr %call, i32 %status) {
  %field = getelementptr %call, ptr %call, i64 0, i32 3
  cmpxchg ptr %field, i32 0, i32 %status monotonic monotonic
  ret void
}

; Runs body(first, second) on this thread, up to its end or its failure.
define internal void @guarded(ptr %call, i1 %in_task, ptr %body, ptr %first, ptr %second) noinline {
  %frame = alloca %frame, align 16
  %key = load i64, ptr @frame_key
  %outer = call ptr @current_frame()
  store ptr %call, ptr %frame
  %in_task_field = getelementptr %frame, ptr %frame, i64 0, i32 1
  store i1 %in_task, ptr %in_task_field
  call void @set_shields(ptr %frame, i32 1)
  call i32 @pthread_setspecific(i64 %key, ptr %frame)
  %exit = getelementptr %frame, ptr %frame, i64 0, i32 2
  %jumped = call i32 @_setjmp(ptr %exit) returns_twice
  %is_fresh = icmp eq i32 %jumped, 0
  br i1 %is_fresh, label %run, label %done
run:
  call void @sparse_opt.unshield()
  call void %body(ptr %first, ptr %second)
  br label %done
done:
  call void @set_shields(ptr %frame, i32 1)
  call i32 @pthread_setspecific(i64 %key, ptr %outer)
  ret void
}

; Gives 0, or the status with which the body failed. Frees the blocks that the body did not keep.
; It is called with the GIL, which it lets go of meanwhile, and may leave an exception set.
define i32 @sparse_opt.call(ptr %body, ptr %arguments, ptr %results, i64 %threads) {
  %call = alloca %call
  %blank = insertvalue %call zeroinitializer, i64 %threads, 4
  %half = insertvalue %call %blank, ptr %call, 0
  %state = insertvalue %call %half, ptr %call, 1
  store %call %state, ptr %call
  %is_main = call i1 @is_main_thread()
  br i1 %is_main, label %watch, label %run
watch:
  call void @run_signal_handlers(ptr %call)
  br label %run
run:
  call void @leave_python(ptr %call)
  call void @guarded(ptr %call, i1 false, ptr %body, ptr %arguments, ptr %results)
  %outer = call ptr @current_frame()
  %is_outermost = icmp eq ptr %outer, null
  %stops_watching = and i1 %is_main, %is_outermost
  br i1 %stops_watching, label %unwatch, label %done
unwatch:
  call void @return_sigint()
  br label %done
done:
  call void @free_ring(ptr %call)
  call void @enter_python(ptr %call)
  call void @raise_exception(ptr %call)
  %status = call i32 @status_of(ptr %call)
  ret i32 %status
}

define void @sparse_opt.fail(i32 %status) noreturn cold {
  call void @sparse_opt.shield()
  %frame = call ptr @current_frame()
  %call = load ptr, ptr %frame
  call void @set_status(ptr %call, i32 %status)
  call void @await_device(ptr %call)
  %exit = getelementptr %frame, ptr %frame, i64 0, i32 2
  call void @_longjmp(ptr %exit, i32 1)
  unreachable
}

; Leaves the call if it has failed, on whichever thread.
define internal void @leave_if_failed(ptr %call) {
  %status = call i32 @status_of(ptr %call)
  %is_well = icmp eq i32 %status, 0
  br i1 %is_well, label %done, label %fail
fail:
  call void @sparse_opt.fail(i32 %status)
  unreachable
done:
  ret void
}

define void @sparse_opt.abort() noreturn cold {
  call void @sparse_opt.fail(i32 -3)
  unreachable
}
