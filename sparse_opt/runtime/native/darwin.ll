; What is particular to macOS. linux.ll defines the same names, and describes them.

;                   handler  mask  flags
%sigaction = type { ptr,     i32,  i32 }
;                 base  size  flags
%stack_t = type { ptr,  i64,  i32 }

@SA_SIGINFO = internal constant i32 u0x40
@SA_ONSTACK = internal constant i32 1
@SA_NODEFER = internal constant i32 u0x10
@SIGURG = internal constant i32 16

declare i64 @pthread_get_stackaddr_np(i64)
declare i64 @pthread_get_stacksize_np(i64)

define internal %stack_t @stack_setting(ptr %base, i64 %size) {
  %with_base = insertvalue %stack_t zeroinitializer, ptr %base, 0
  %whole = insertvalue %stack_t %with_base, i64 %size, 1
  ret %stack_t %whole
}

define internal void @find_stack(ptr %lowest, ptr %size) {
  %thread = call i64 @pthread_self()
  %top = call i64 @pthread_get_stackaddr_np(i64 %thread)
  %bytes = call i64 @pthread_get_stacksize_np(i64 %thread)
  %bottom = sub i64 %top, %bytes
  store i64 %bottom, ptr %lowest
  store i64 %bytes, ptr %size
  ret void
}

define internal void @prefer_huge_pages(ptr %block, i64 %size) {
  ret void
}
