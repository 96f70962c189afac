; C's own allocator, for a program that manages its memory itself. Running out fails the call.

declare ptr @calloc(i64, i64)

; Lowers the shield that its caller has raised.
define internal ptr @granted(ptr %block, i1 %is_needed) {
  %is_null = icmp eq ptr %block, null
  %is_refused = and i1 %is_null, %is_needed
  br i1 %is_refused, label %fail, label %done
fail:
  call void @sparse_opt.fail(i32 -1)
  unreachable
done:
  call void @sparse_opt.unshield()
  ret ptr %block
}

define ptr @sparse_opt.untracked.realloc(ptr %old, i64 %size) {
  call void @sparse_opt.shield()
  %block = call ptr @realloc(ptr %old, i64 %size)
  %is_needed = icmp ne i64 %size, 0
  %result = call ptr @granted(ptr %block, i1 %is_needed)
  ret ptr %result
}

define ptr @sparse_opt.untracked.malloc(i64 %size) {
  %block = call ptr @sparse_opt.untracked.realloc(ptr null, i64 %size)
  ret ptr %block
}

define ptr @sparse_opt.untracked.calloc(i64 %count, i64 %each) {
  call void @sparse_opt.shield()
  %block = call ptr @calloc(i64 %count, i64 %each)
  %least = call i64 @llvm.umin.i64(i64 %count, i64 %each)
  %is_needed = icmp ne i64 %least, 0
  %result = call ptr @granted(ptr %block, i1 %is_needed)
  ret ptr %result
}

define void @sparse_opt.untracked.free(ptr %block) {
  call void @sparse_opt.shield()
  call void @free(ptr %block)
  call void @sparse_opt.unshield()
  ret void
}
