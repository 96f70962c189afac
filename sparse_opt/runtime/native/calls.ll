; The state of one call from Python, and the way out of it when it fails.

; The first two fields make it the head of the ring of blocks that the call has allocated.
;              previous  next  lock  status  threads
%call = type { ptr,      ptr,  i32,  i32,    i64 }
; What one thread is doing for a call.
;               call  in a task  jmp_buf
%frame = type { ptr,  i1,        [64 x i64] }

@frame_key = internal global i64 0

declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i64)
declare i32 @pthread_setspecific(i64, ptr)
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn

define void @sparse_opt.start() {
  call i32 @pthread_key_create(ptr @frame_key, ptr null)
  call void @sparse_opt.reset_pool()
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

; Runs body(first, second) on this thread, up to its end or its failure.
define internal void @guarded(ptr %call, i1 %in_task, ptr %body, ptr %first, ptr %second) noinline {
  %frame = alloca %frame, align 16
  %key = load i64, ptr @frame_key
  %outer = call ptr @current_frame()
  store ptr %call, ptr %frame
  %in_task_field = getelementptr %frame, ptr %frame, i64 0, i32 1
  store i1 %in_task, ptr %in_task_field
  call i32 @pthread_setspecific(i64 %key, ptr %frame)
  %exit = getelementptr %frame, ptr %frame, i64 0, i32 2
  %jumped = call i32 @_setjmp(ptr %exit) returns_twice
  %is_fresh = icmp eq i32 %jumped, 0
  br i1 %is_fresh, label %run, label %done
run:
  call void %body(ptr %first, ptr %second)
  br label %done
done:
  call i32 @pthread_setspecific(i64 %key, ptr %outer)
  ret void
}

; Gives 0, or the status with which the body failed. Frees the blocks that the body did not keep.
define i32 @sparse_opt.call(ptr %body, ptr %arguments, ptr %results, i64 %threads) {
  %call = alloca %call
  %blank = insertvalue %call zeroinitializer, i64 %threads, 4
  %half = insertvalue %call %blank, ptr %call, 0
  %state = insertvalue %call %half, ptr %call, 1
  store %call %state, ptr %call
  call void @guarded(ptr %call, i1 false, ptr %body, ptr %arguments, ptr %results)
  call void @free_ring(ptr %call)
  %status = call i32 @status_of(ptr %call)
  ret i32 %status
}

; The first failure of a call is the one that counts. protocol.py lists the negative ones.
define void @sparse_opt.fail(i32 %status) noreturn cold {
  %frame = call ptr @current_frame()
  %call = load ptr, ptr %frame
  %field = getelementptr %call, ptr %call, i64 0, i32 3
  cmpxchg ptr %field, i32 0, i32 %status monotonic monotonic
  %exit = getelementptr %frame, ptr %frame, i64 0, i32 2
  call void @_longjmp(ptr %exit, i32 1)
  unreachable
}

define void @sparse_opt.abort() noreturn cold {
  call void @sparse_opt.fail(i32 -3)
  unreachable
}
