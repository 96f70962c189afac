; What an exported object file has in place of python.ll, interrupts.ll and faults.ll.
; Its process is someone else's, so it touches no signal. NAME stands for the name of the file.

@main_thread = internal global i64 0
@dispatcher = internal global ptr null
@has_started = internal global i32 0  ; 1 while one thread starts it, and then 2.

declare i32 @sparse_opt.entry(ptr, ptr, i64)
declare i32 @pthread_atfork(ptr, ptr, ptr)

; A pthread_once_t would need another first value on each system.
define i32 @NAME_entry(ptr %arguments, ptr %results, i64 %threads) {
entry:
  br label %claim
claim:
  %exchange = cmpxchg ptr @has_started, i32 0, i32 1 acquire acquire
  %state = extractvalue { i32, i1 } %exchange, 0
  switch i32 %state, label %run [ i32 0, label %start
                                  i32 1, label %wait ]
wait:
  call i32 @sched_yield()
  br label %claim
start:
  call void @sparse_opt.start(i64 0, ptr null)
  call i32 @pthread_atfork(ptr null, ptr null, ptr @sparse_opt.after_fork)
  store atomic i32 2, ptr @has_started release, align 4
  br label %run
run:
  %status = call i32 @sparse_opt.entry(ptr %arguments, ptr %results, i64 %threads)
  ret i32 %status
}

define void @NAME_release(ptr %block) {
  call void @sparse_opt.release(ptr %block)
  ret void
}

; The workers finish the tasks that they are at, and claim no more.
define internal void @recall_workers() {
  call void @await_last_worker()
  ret void
}

define internal i1 @is_main_thread() { ret i1 false }
define internal void @leave_python(ptr %call) { ret void }
define internal void @enter_python(ptr %call) { ret void }
define internal void @raise_exception(ptr %call) { ret void }
define internal void @await_device(ptr %call) { ret void }
define internal void @run_signal_handlers(ptr %call) { ret void }
define internal void @attend_to_signal(ptr %call) { ret void }
define internal void @return_sigint() { ret void }
define internal void @set_shields(ptr %frame, i32 %count) { ret void }
define void @sparse_opt.shield() { ret void }
define void @sparse_opt.unshield() { ret void }
define void @sparse_opt.set_signal_stack(ptr %stack, i64 %size) { ret void }
