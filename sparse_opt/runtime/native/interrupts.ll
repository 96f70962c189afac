; Ctrl-C during a call, at no cost to the loops of a kernel: they poll nothing.
;
; While the main thread is in a call, our handler of SIGINT stands before Python's. Compiled code
; holds no lock, so wherever the signal finds it, the handler may do what a call from that place
; could: run the handlers that the user has set in Python, and leave the call if one raises.
; Code that does hold a lock, or might, raises a shield. The signal then waits until that is lowered.

@main_thread = internal global i64 0
@has_sigint = internal global i1 false
@former_sigint = internal global %sigaction zeroinitializer
@is_signal_waiting = internal global i32 0

declare i32 @sigaction(i32, ptr, ptr)
declare i32 @pthread_kill(i64, i32)
declare i32 @PyErr_CheckSignals()

define internal i1 @is_main_thread() {
  %thread = call i64 @pthread_self()
  %main = load i64, ptr @main_thread
  %answer = icmp eq i64 %thread, %main
  ret i1 %answer
}

define internal void @set_handler(i32 %signal, ptr %handler, i32 %flags, ptr %former) {
  %action = alloca %sigaction
  %with_handler = insertvalue %sigaction zeroinitializer, ptr %handler, 0
  %whole = insertvalue %sigaction %with_handler, i32 %flags, 2
  store %sigaction %whole, ptr %action
  call i32 @sigaction(i32 %signal, ptr %action, ptr %former)
  ret void
}

; A handler that may never return must not block its signal.
define internal void @set_jumping_handler(i32 %signal, ptr %handler, ptr %former) {
  %with_details = load i32, ptr @SA_SIGINFO
  %unblocked = load i32, ptr @SA_NODEFER
  %flags = or i32 %with_details, %unblocked
  call void @set_handler(i32 %signal, ptr %handler, i32 %flags, ptr %former)
  ret void
}

; SIG_DFL and SIG_IGN, which are 0 and 1, stay as they are.
define internal void @take_sigint() {
  %action = alloca %sigaction
  call i32 @sigaction(i32 2, ptr null, ptr %action)
  %handler = load ptr, ptr %action
  %number = ptrtoint ptr %handler to i64
  %is_function = icmp ugt i64 %number, 1
  %is_foreign = icmp ne ptr %handler, @on_sigint
  %takes = and i1 %is_function, %is_foreign
  br i1 %takes, label %take, label %done
take:
  %former = load %sigaction, ptr %action
  store %sigaction %former, ptr @former_sigint
  store i1 true, ptr @has_sigint
  call void @set_jumping_handler(i32 2, ptr @on_sigint, ptr null)
  br label %done
done:
  ret void
}

; A handler that someone has set meanwhile stays.
define internal void @return_sigint() {
  %action = alloca %sigaction
  %has_sigint = load i1, ptr @has_sigint
  br i1 %has_sigint, label %return, label %done
return:
  store i1 false, ptr @has_sigint
  call i32 @sigaction(i32 2, ptr @former_sigint, ptr %action)
  %handler = load ptr, ptr %action
  %is_ours = icmp eq ptr %handler, @on_sigint
  br i1 %is_ours, label %done, label %undo
undo:
  call i32 @sigaction(i32 2, ptr %action, ptr null)
  br label %done
done:
  ret void
}

define internal void @on_sigint(i32 %signal, ptr %details, ptr %context) {
  %is_main = call i1 @is_main_thread()
  br i1 %is_main, label %handle, label %forward
forward:
  %main = load i64, ptr @main_thread
  call i32 @pthread_kill(i64 %main, i32 %signal)
  ret void
handle:
  call void @sparse_opt.shield()
  %former = load ptr, ptr @former_sigint
  call void %former(i32 %signal, ptr %details, ptr %context)
  store atomic i32 1, ptr @is_signal_waiting monotonic, align 4
  call void @sparse_opt.unshield()
  ret void
}

; For the main thread, with the GIL. It leaves SIGINT with us, whatever those handlers do to it.
define internal void @run_signal_handlers(ptr %call) {
  store atomic i32 0, ptr @is_signal_waiting monotonic, align 4
  %outcome = call i32 @PyErr_CheckSignals()
  %has_raised = icmp ne i32 %outcome, 0
  br i1 %has_raised, label %catch, label %watch
catch:
  call void @catch_exception(ptr %call)
  ret void
watch:
  call void @take_sigint()
  ; A signal may have come before it was ours.
  %late_outcome = call i32 @PyErr_CheckSignals()
  %has_raised_late = icmp ne i32 %late_outcome, 0
  br i1 %has_raised_late, label %catch, label %done
done:
  ret void
}

define internal i1 @has_signal_waiting() {
  %waiting = load atomic i32, ptr @is_signal_waiting monotonic, align 4
  %is_waiting = icmp ne i32 %waiting, 0
  br i1 %is_waiting, label %ask, label %none
ask:
  %is_main = call i1 @is_main_thread()
  ret i1 %is_main
none:
  ret i1 false
}

; For a thread that has a shield up, but holds no lock.
define internal void @attend_to_signal(ptr %call) {
  %is_waiting = call i1 @has_signal_waiting()
  br i1 %is_waiting, label %attend, label %done
attend:
  call void @enter_python(ptr %call)
  call void @run_signal_handlers(ptr %call)
  call void @leave_python(ptr %call)
  br label %done
done:
  ret void
}

; With the pool's mutex. Gets the workers out of their tasks, however long those are, by a signal
; that does nothing by default, so that one which comes late is harmless.
define internal void @recall_workers() {
entry:
  %former = alloca %sigaction
  %signal = load i32, ptr @SIGURG
  %workers = load i64, ptr @sparse_opt.workers
  call void @set_jumping_handler(i32 %signal, ptr @on_nudge, ptr %former)
  br label %nudge
nudge:
  %number = phi i64 [0, %entry], [%next, %nudge]
  %slot = getelementptr i64, ptr @worker_threads, i64 %number
  %thread = load i64, ptr %slot
  call i32 @pthread_kill(i64 %thread, i32 %signal)
  %next = add i64 %number, 1
  %has_more = icmp slt i64 %next, %workers
  br i1 %has_more, label %nudge, label %wait
wait:
  call void @await_last_worker()
  call i32 @sigaction(i32 %signal, ptr %former, ptr null)
  ret void
}

; Makes a worker leave a call that has failed, at once or when it lowers its shield.
define internal void @on_nudge(i32 %signal, ptr %details, ptr %context) {
  call void @sparse_opt.shield()
  call void @sparse_opt.unshield()
  ret void
}

define internal i32 @shields_of(ptr %frame) {
  %field = getelementptr %frame, ptr %frame, i64 0, i32 3
  %count = load volatile i32, ptr %field
  ret i32 %count
}

define internal void @set_shields(ptr %frame, i32 %count) {
  %field = getelementptr %frame, ptr %frame, i64 0, i32 3
  fence syncscope("singlethread") seq_cst
  store volatile i32 %count, ptr %field
  fence syncscope("singlethread") seq_cst
  ret void
}

; Shields nest. A thread that is in no call needs none.
define void @sparse_opt.shield() {
  %frame = call ptr @current_frame()
  %is_outside = icmp eq ptr %frame, null
  br i1 %is_outside, label %done, label %raise
raise:
  %count = call i32 @shields_of(ptr %frame)
  %more = add i32 %count, 1
  call void @set_shields(ptr %frame, i32 %more)
  br label %done
done:
  ret void
}

; It does not return if this was the last shield, and the call has failed or is interrupted.
define void @sparse_opt.unshield() {
entry:
  %frame = call ptr @current_frame()
  %is_outside = icmp eq ptr %frame, null
  br i1 %is_outside, label %done, label %lower
lower:
  %count = call i32 @shields_of(ptr %frame)
  %fewer = sub i32 %count, 1
  call void @set_shields(ptr %frame, i32 %fewer)
  %is_last = icmp eq i32 %fewer, 0
  br i1 %is_last, label %look, label %done
look:
  %call = load ptr, ptr %frame
  call void @leave_if_failed(ptr %call)
  %is_waiting = call i1 @has_signal_waiting()
  br i1 %is_waiting, label %attend, label %done
attend:
  call void @set_shields(ptr %frame, i32 1)
  call void @attend_to_signal(ptr %call)
  br label %lower
done:
  ret void
}
