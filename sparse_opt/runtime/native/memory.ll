; An allocator that remembers each block of a call, so that all but its results can be freed.
; A block is malloc's, and starts with its two links in the call's ring and its size in bytes.

;                previous  next  room  padding
%header = type { ptr,      ptr,  i64,  i64 }

declare ptr @realloc(ptr, i64)
declare void @free(ptr)
declare i32 @sched_yield()

define internal ptr @lock_ring(ptr %call) {
entry:
  %lock = getelementptr %call, ptr %call, i64 0, i32 2
  br label %try
try:
  %was = atomicrmw xchg ptr %lock, i32 1 acquire
  %was_free = icmp eq i32 %was, 0
  br i1 %was_free, label %held, label %wait
wait:
  call i32 @sched_yield()
  br label %try
held:
  ret ptr %lock
}

define internal ptr @next_field(ptr %block) {
  %field = getelementptr %header, ptr %block, i64 0, i32 1
  ret ptr %field
}

define internal ptr @room_field(ptr %block) {
  %field = getelementptr %header, ptr %block, i64 0, i32 2
  ret ptr %field
}

define internal i64 @room_in(ptr %block) {
  %field = call ptr @room_field(ptr %block)
  %room = load i64, ptr %field
  ret i64 %room
}

define internal void @join(ptr %first, ptr %second) {
  %field = call ptr @next_field(ptr %first)
  store ptr %second, ptr %field
  store ptr %first, ptr %second
  ret void
}

define internal void @link(ptr %block) {
  %call = call ptr @current_call()
  %lock = call ptr @lock_ring(ptr %call)
  %last = load ptr, ptr %call
  call void @join(ptr %last, ptr %block)
  call void @join(ptr %block, ptr %call)
  store atomic i32 0, ptr %lock release, align 4
  ret void
}

define internal void @unlink(ptr %block) {
  %call = call ptr @current_call()
  %lock = call ptr @lock_ring(ptr %call)
  %previous = load ptr, ptr %block
  %field = call ptr @next_field(ptr %block)
  %next = load ptr, ptr %field
  call void @join(ptr %previous, ptr %next)
  store atomic i32 0, ptr %lock release, align 4
  ret void
}

; As C's realloc, for a block that is in no ring. It fails the call if there is no memory.
define internal ptr @resize(ptr %old, i64 %size) {
entry:
  %is_large = call i1 @is_worth_keeping(i64 %size)
  %is_new = icmp eq ptr %old, null
  br i1 %is_large, label %large, label %allocate
large:
  br i1 %is_new, label %search, label %make_room
search:
  %spare = call ptr @fitting_spare(i64 %size)
  %is_missing = icmp eq ptr %spare, null
  br i1 %is_missing, label %make_room, label %reuse
reuse:
  ret ptr %spare
make_room:
  call void @free_spares(i64 %size)
  br label %allocate
allocate:
  %block = call ptr @realloc(ptr %old, i64 %size)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %fail, label %done
fail:
  call void @free(ptr %old)
  call void @sparse_opt.fail(i32 -1)
  unreachable
done:
  call void @prefer_huge_pages(ptr %block, i64 %size)
  %room = call ptr @room_field(ptr %block)
  store i64 %size, ptr %room
  ret ptr %block
}

define ptr @sparse_opt.realloc(ptr %old, i64 %size) {
entry:
  call void @sparse_opt.shield()
  %is_new = icmp eq ptr %old, null
  br i1 %is_new, label %allocate, label %detach
detach:
  %detached = getelementptr %header, ptr %old, i64 -1
  call void @unlink(ptr %detached)
  br label %allocate
allocate:
  %before = phi ptr [null, %entry], [%detached, %detach]
  %total = call i64 @llvm.uadd.sat.i64(i64 %size, i64 32)
  %block = call ptr @resize(ptr %before, i64 %total)
  call void @link(ptr %block)
  call void @sparse_opt.unshield()
  %data = getelementptr %header, ptr %block, i64 1
  ret ptr %data
}

define ptr @sparse_opt.malloc(i64 %size) {
  %data = call ptr @sparse_opt.realloc(ptr null, i64 %size)
  ret ptr %data
}

define ptr @sparse_opt.calloc(i64 %count, i64 %each) {
  %product = call { i64, i1 } @llvm.umul.with.overflow.i64(i64 %count, i64 %each)
  %wrapped = extractvalue { i64, i1 } %product, 0
  %overflows = extractvalue { i64, i1 } %product, 1
  %size = select i1 %overflows, i64 -1, i64 %wrapped
  %data = call ptr @sparse_opt.malloc(i64 %size)
  call void @llvm.memset.p0.i64(ptr %data, i8 0, i64 %size, i1 false)
  ret ptr %data
}

define void @sparse_opt.free(ptr %data) {
  %is_null = icmp eq ptr %data, null
  br i1 %is_null, label %done, label %release
release:
  %block = getelementptr %header, ptr %data, i64 -1
  call void @sparse_opt.shield()
  call void @unlink(ptr %block)
  call void @sparse_opt.release(ptr %block)
  call void @sparse_opt.unshield()
  br label %done
done:
  ret void
}

; Hands a result over to Python: its allocated pointer becomes the block to release, or null if it
; is not the call's to give, as for an argument, a constant, or a block that another result has.
define void @sparse_opt.keep(ptr %allocated) {
entry:
  %call = call ptr @current_call()
  %data = load ptr, ptr %allocated
  %wanted = getelementptr %header, ptr %data, i64 -1
  store ptr null, ptr %allocated
  br label %step
step:
  %later = phi ptr [%call, %entry], [%block, %compare]
  %block = load ptr, ptr %later
  %is_end = icmp eq ptr %block, %call
  br i1 %is_end, label %done, label %compare
compare:
  %is_found = icmp eq ptr %block, %wanted
  br i1 %is_found, label %take, label %step
take:
  call void @unlink(ptr %block)
  store ptr %block, ptr %allocated
  br label %done
done:
  ret void
}

define internal void @free_ring(ptr %call) {
entry:
  %last = load ptr, ptr %call
  br label %test
test:
  %block = phi ptr [%last, %entry], [%previous, %release]
  %is_end = icmp eq ptr %block, %call
  br i1 %is_end, label %done, label %release
release:
  %previous = load ptr, ptr %block
  call void @sparse_opt.release(ptr %block)
  br label %test
done:
  ret void
}
