; What is particular to Linux, on x86-64 and on aarch64. darwin.ll defines the same names.

;                   handler  mask        flags  restorer
%sigaction = type { ptr,     [16 x i64], i32,   ptr }
;                 base  flags  size
%stack_t = type { ptr,  i32,   i64 }

@SA_SIGINFO = internal constant i32 4
@SA_ONSTACK = internal constant i32 u0x08000000
@SA_NODEFER = internal constant i32 u0x40000000
@SIGURG = internal constant i32 23

declare i32 @getpagesize()
declare i32 @madvise(ptr, i64, i32)
declare i32 @pthread_getattr_np(i64, ptr)
declare i32 @pthread_attr_getstack(ptr, ptr, ptr)

define internal %stack_t @stack_setting(ptr %base, i64 %size) {
  %with_base = insertvalue %stack_t zeroinitializer, ptr %base, 0
  %whole = insertvalue %stack_t %with_base, i64 %size, 2
  ret %stack_t %whole
}

; Stores the lowest address and the size of this thread's stack, if the system tells them.
define internal void @find_stack(ptr %lowest, ptr %size) {
  %attributes = alloca %opaque, align 16
  %thread = call i64 @pthread_self()
  %refusal = call i32 @pthread_getattr_np(i64 %thread, ptr %attributes)
  %is_known = icmp eq i32 %refusal, 0
  br i1 %is_known, label %read, label %done
read:
  call i32 @pthread_attr_getstack(ptr %attributes, ptr %lowest, ptr %size)
  call i32 @pthread_attr_destroy(ptr %attributes)
  br label %done
done:
  ret void
}

; Huge pages spare a large block most of its page faults. NumPy asks for them too.
define internal void @prefer_huge_pages(ptr %block, i64 %size) {
  %is_large = icmp uge i64 %size, 4194304
  br i1 %is_large, label %advise, label %done
advise:
  %narrow_page_size = call i32 @getpagesize()
  %page_size = zext i32 %narrow_page_size to i64
  %address = ptrtoint ptr %block to i64
  %within = urem i64 %address, %page_size
  %back = sub i64 0, %within
  %page = getelementptr i8, ptr %block, i64 %back
  %length = add i64 %size, %within
  call i32 @madvise(ptr %page, i64 %length, i32 14)
  br label %done
done:
  ret void
}
