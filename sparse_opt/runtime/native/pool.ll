; The pool of threads. It serves one loop at a time, whose tasks its caller and up to `threads - 1`
; workers claim one by one. A caller that finds the pool busy runs its loop alone.

;             task  context  count  next  call
%job = type { ptr,  ptr,     i64,   i64,  ptr }

; The mutex guards all that follows.
@mutex = internal global %opaque zeroinitializer, align 16
@job_posted = internal global %opaque zeroinitializer, align 16
@worker_left = internal global %opaque zeroinitializer, align 16
@job = internal global ptr null
@sparse_opt.workers = global i64 0
@worker_threads = internal global [1024 x i64] zeroinitializer
@seats = internal global i64 0  ; How many more workers may join the job.
@busy = internal global i64 0   ; How many are at it.

declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i32 @pthread_attr_destroy(ptr)
declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_init(ptr, ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_timedwait(ptr, ptr, ptr)
declare i32 @pthread_cond_signal(ptr)
declare i32 @pthread_cond_broadcast(ptr)

; Also after fork, which leaves the child none of the workers.
define internal void @reset_pool() {
  call i32 @pthread_mutex_init(ptr @mutex, ptr null)
  call i32 @pthread_cond_init(ptr @job_posted, ptr null)
  call i32 @pthread_cond_init(ptr @worker_left, ptr null)
  store ptr null, ptr @job
  store i64 0, ptr @sparse_opt.workers
  store atomic i64 0, ptr @seats monotonic, align 8
  store i64 0, ptr @busy
  ret void
}

; Runs tasks until none is left, or one has failed.
define internal void @claim_tasks(ptr %job, ptr %call) {
entry:
  %task = load ptr, ptr %job
  %context_field = getelementptr %job, ptr %job, i64 0, i32 1
  %context = load ptr, ptr %context_field
  %count_field = getelementptr %job, ptr %job, i64 0, i32 2
  %count = load i64, ptr %count_field
  %next = getelementptr %job, ptr %job, i64 0, i32 3
  br label %claim
claim:
  %number = atomicrmw add ptr %next, i64 1 monotonic
  %exists = icmp slt i64 %number, %count
  %status = call i32 @status_of(ptr %call)
  %is_well = icmp eq i32 %status, 0
  %goes_on = and i1 %exists, %is_well
  br i1 %goes_on, label %run, label %done
run:
  call void %task(ptr %context, i64 %number)
  br label %claim
done:
  ret void
}

define internal void @work_on(ptr %job) {
  %call_field = getelementptr %job, ptr %job, i64 0, i32 4
  %call = load ptr, ptr %call_field
  call void @guarded(ptr %call, i1 true, ptr @claim_tasks, ptr %job, ptr %call)
  ret void
}

; Yields until a counter is zero, or is not, for at most 0.3 ms. The loops of a kernel follow each
; other closely, and to wake a thread takes a good part of that.
define internal void @linger(ptr %counter, i1 %until_zero) {
entry:
  %start = call i64 @_mlir_ciface_nanoTime()
  br label %poll
poll:
  %seen = load atomic i64, ptr %counter monotonic, align 8
  %is_zero = icmp eq i64 %seen, 0
  %is_early = xor i1 %is_zero, %until_zero
  %now = call i64 @_mlir_ciface_nanoTime()
  %waited = sub i64 %now, %start
  %is_patient = icmp ult i64 %waited, 300000
  %polls_on = and i1 %is_early, %is_patient
  br i1 %polls_on, label %yield, label %done
yield:
  call i32 @sched_yield()
  br label %poll
done:
  ret void
}

define internal ptr @worker(ptr %unused) {
entry:
  %signal_stack = alloca [65536 x i8], align 16
  call void @sparse_opt.set_signal_stack(ptr %signal_stack, i64 65536)
  call i32 @pthread_mutex_lock(ptr @mutex)
  br label %look
look:
  %seats = load i64, ptr @seats
  %is_wanted = icmp sgt i64 %seats, 0
  br i1 %is_wanted, label %work, label %sleep
sleep:
  call i32 @pthread_cond_wait(ptr @job_posted, ptr @mutex)
  br label %look
work:
  %fewer = sub i64 %seats, 1
  store atomic i64 %fewer, ptr @seats monotonic, align 8
  atomicrmw add ptr @busy, i64 1 monotonic
  %job = load ptr, ptr @job
  call i32 @pthread_mutex_unlock(ptr @mutex)
  call void @work_on(ptr %job)
  call i32 @pthread_mutex_lock(ptr @mutex)
  store atomic i64 0, ptr @seats monotonic, align 8
  atomicrmw sub ptr @busy, i64 1 monotonic
  call i32 @pthread_cond_signal(ptr @worker_left)
  call i32 @pthread_mutex_unlock(ptr @mutex)
  call void @linger(ptr @seats, i1 false)
  call i32 @pthread_mutex_lock(ptr @mutex)
  br label %look
}

; Makes do with fewer if the system refuses a thread. Each gets the 8 MiB of stack that a main
; thread usually has, where macOS would give it half of one.
define internal void @hire(i64 %asked) {
entry:
  %attributes = alloca %opaque, align 16
  %wanted = call i64 @llvm.smin.i64(i64 %asked, i64 1024)
  br label %count
count:
  %workers = load i64, ptr @sparse_opt.workers
  %is_short = icmp slt i64 %workers, %wanted
  br i1 %is_short, label %start, label %done
start:
  %thread = getelementptr i64, ptr @worker_threads, i64 %workers
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setstacksize(ptr %attributes, i64 8388608)
  %refusal = call i32 @pthread_create(ptr %thread, ptr %attributes, ptr @worker, ptr null)
  call i32 @pthread_attr_destroy(ptr %attributes)
  %has_started = icmp eq i32 %refusal, 0
  br i1 %has_started, label %started, label %done
started:
  %more = add i64 %workers, 1
  store i64 %more, ptr @sparse_opt.workers
  br label %count
done:
  ret void
}

; Gives whether the pool was free to take the job.
define internal i1 @post(ptr %job, i64 %helpers) {
  call i32 @pthread_mutex_lock(ptr @mutex)
  %other = load ptr, ptr @job
  %is_free = icmp eq ptr %other, null
  br i1 %is_free, label %take, label %refuse
take:
  call void @hire(i64 %helpers)
  store ptr %job, ptr @job
  store atomic i64 %helpers, ptr @seats monotonic, align 8
  call i32 @pthread_mutex_unlock(ptr @mutex)
  call i32 @pthread_cond_broadcast(ptr @job_posted)
  ret i1 true
refuse:
  call i32 @pthread_mutex_unlock(ptr @mutex)
  ret i1 false
}

; With the mutex. Sleeps until a worker leaves, or for 50 ms.
define internal void @doze() {
  %deadline = alloca [2 x i64]
  %now = call i64 @_mlir_ciface_nanoTime()
  %then = add i64 %now, 50000000
  %seconds = udiv i64 %then, 1000000000
  %rest = urem i64 %then, 1000000000
  %half = insertvalue [2 x i64] poison, i64 %seconds, 0
  %whole = insertvalue [2 x i64] %half, i64 %rest, 1
  store [2 x i64] %whole, ptr %deadline
  call i32 @pthread_cond_timedwait(ptr @worker_left, ptr @mutex, ptr %deadline)
  ret void
}

; With the mutex, for a call that has failed.
define internal void @await_last_worker() {
entry:
  br label %look
look:
  %busy = load atomic i64, ptr @busy monotonic, align 8
  %is_busy = icmp ne i64 %busy, 0
  br i1 %is_busy, label %sleep, label %done
sleep:
  call i32 @pthread_cond_wait(ptr @worker_left, ptr @mutex)
  br label %look
done:
  ret void
}

define internal void @await_workers(ptr %call) {
entry:
  call void @linger(ptr @busy, i1 true)
  br label %close
close:
  call i32 @pthread_mutex_lock(ptr @mutex)
  store atomic i64 0, ptr @seats monotonic, align 8
  br label %look
look:
  %busy = load atomic i64, ptr @busy monotonic, align 8
  %is_busy = icmp ne i64 %busy, 0
  br i1 %is_busy, label %check, label %done
check:
  %status = call i32 @status_of(ptr %call)
  %is_well = icmp eq i32 %status, 0
  br i1 %is_well, label %sleep, label %recall
sleep:
  call void @doze()
  call i32 @pthread_mutex_unlock(ptr @mutex)
  call void @attend_to_signal(ptr %call)
  br label %close
recall:
  call void @recall_workers()
  br label %done
done:
  store ptr null, ptr @job
  call i32 @pthread_mutex_unlock(ptr @mutex)
  ret void
}

; Runs task(context, 0) to task(context, count - 1), and returns when all have.
define void @sparse_opt.fork(ptr %task, ptr %context, i64 %count) {
entry:
  %job = alloca %job, align 64
  %frame = call ptr @current_frame()
  %call = load ptr, ptr %frame
  %with_task = insertvalue %job zeroinitializer, ptr %task, 0
  %with_context = insertvalue %job %with_task, ptr %context, 1
  %with_count = insertvalue %job %with_context, i64 %count, 2
  %whole = insertvalue %job %with_count, ptr %call, 4
  store %job %whole, ptr %job
  %in_task_field = getelementptr %frame, ptr %frame, i64 0, i32 1
  %in_task = load i1, ptr %in_task_field
  %threads_field = getelementptr %call, ptr %call, i64 0, i32 4
  %threads = load i64, ptr %threads_field
  %useful = call i64 @llvm.smin.i64(i64 %threads, i64 %count)
  %helpers = sub i64 %useful, 1
  %needs_none = icmp slt i64 %helpers, 1
  %stays_here = or i1 %in_task, %needs_none
  br i1 %stays_here, label %alone, label %ask
ask:
  call void @sparse_opt.shield()
  %is_posted = call i1 @post(ptr %job, i64 %helpers)
  br i1 %is_posted, label %together, label %refused
refused:
  call void @sparse_opt.unshield()
  br label %alone
alone:
  call void @claim_tasks(ptr %job, ptr %call)
  br label %check
together:
  call void @work_on(ptr %job)
  call void @await_workers(ptr %call)
  call void @sparse_opt.unshield()
  br label %check
check:
  call void @leave_if_failed(ptr %call)
  ret void
}
