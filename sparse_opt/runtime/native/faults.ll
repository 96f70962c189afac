; The handler that turns a fatal signal into a message and exit status 1. See faults.py.

@sparse_opt.fault_messages = global [32 x ptr] zeroinitializer
@has_faulted = internal global i32 0

declare i32 @sigaltstack(ptr, ptr)
declare i32 @fflush(ptr)
declare i64 @strlen(ptr)
declare i64 @write(i32, ptr, i64)
declare i32 @pause()
declare void @_exit(i32) noreturn

; Gives this thread a stack for handlers, since its own may be what has run out.
define void @sparse_opt.set_signal_stack(ptr %stack, i64 %size) {
  %setting = alloca %stack_t
  %whole = call %stack_t @stack_setting(ptr %stack, i64 %size)
  store %stack_t %whole, ptr %setting
  call i32 @sigaltstack(ptr %setting, ptr null)
  ret void
}

define void @sparse_opt.exit_on(i32 %signal) {
  %flags = load i32, ptr @SA_ONSTACK
  call void @set_handler(i32 %signal, ptr @on_fault, i32 %flags, ptr null)
  ret void
}

define internal void @on_fault(i32 %signal) {
entry:
  %earlier = atomicrmw xchg ptr @has_faulted, i32 1 monotonic
  %is_first = icmp eq i32 %earlier, 0
  br i1 %is_first, label %report, label %wait
wait:
  call i32 @pause()
  br label %wait
report:
  call i32 @fflush(ptr null)
  %slot = getelementptr ptr, ptr @sparse_opt.fault_messages, i32 %signal
  %message = load ptr, ptr %slot
  %length = call i64 @strlen(ptr %message)
  call i64 @write(i32 2, ptr %message, i64 %length)
  call void @_exit(i32 1)
  unreachable
}
