; An allocator that remembers each block of a call, so that all but its results can be freed.
; A block is malloc's, and starts with its two links in the call's ring.

%links = type { ptr, ptr }

declare ptr @malloc(i64)
declare ptr @realloc(ptr, i64)
declare void @free(ptr)
declare i32 @madvise(ptr, i64, i32)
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
  %field = getelementptr %links, ptr %block, i64 0, i32 1
  ret ptr %field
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

; Huge pages spare a large block most of its page faults. NumPy asks for them too.
define internal void @prefer_huge_pages(ptr %block, i64 %size) {
  %is_large = icmp uge i64 %size, 4194304
  br i1 %is_large, label %advise, label %done
advise:
  %address = ptrtoint ptr %block to i64
  %within = and i64 %address, 4095
  %page = call ptr @llvm.ptrmask.p0.i64(ptr %block, i64 -4096)
  %length = add i64 %size, %within
  call i32 @madvise(ptr %page, i64 %length, i32 14)
  br label %done
done:
  ret void
}

define ptr @sparse_opt.realloc(ptr %old, i64 %size) {
entry:
  %is_new = icmp eq ptr %old, null
  br i1 %is_new, label %allocate, label %detach
detach:
  %detached = getelementptr %links, ptr %old, i64 -1
  call void @unlink(ptr %detached)
  br label %allocate
allocate:
  %before = phi ptr [null, %entry], [%detached, %detach]
  %total = call i64 @llvm.uadd.sat.i64(i64 %size, i64 16)
  %block = call ptr @realloc(ptr %before, i64 %total)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %fail, label %done
fail:
  call void @free(ptr %before)
  call void @sparse_opt.fail(i32 -1)
  unreachable
done:
  call void @prefer_huge_pages(ptr %block, i64 %total)
  call void @link(ptr %block)
  %data = getelementptr %links, ptr %block, i64 1
  ret ptr %data
}

define ptr @sparse_opt.malloc(i64 %size) {
  %data = call ptr @sparse_opt.realloc(ptr null, i64 %size)
  ret ptr %data
}

define ptr @sparse_opt.calloc(i64 %count, i64 %each) {
  %size = mul i64 %count, %each
  %data = call ptr @sparse_opt.malloc(i64 %size)
  call void @llvm.memset.p0.i64(ptr %data, i8 0, i64 %size, i1 false)
  ret ptr %data
}

define void @sparse_opt.free(ptr %data) {
  %is_null = icmp eq ptr %data, null
  br i1 %is_null, label %done, label %release
release:
  %block = getelementptr %links, ptr %data, i64 -1
  call void @unlink(ptr %block)
  call void @free(ptr %block)
  br label %done
done:
  ret void
}

; Hands a result over to Python: its allocated pointer becomes the block to free, or null if it is
; not the call's to give, as for an argument, a constant, or a block that another result has taken.
define void @sparse_opt.keep(ptr %allocated) {
entry:
  %call = call ptr @current_call()
  %data = load ptr, ptr %allocated
  %wanted = getelementptr %links, ptr %data, i64 -1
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
  call void @free(ptr %block)
  br label %test
done:
  ret void
}

; memrefCopy(element size, unranked source, unranked target).
;                    allocated  aligned  offset  sizes, then strides
%descriptor = type { ptr,       ptr,     i64,    [0 x i64] }
%unranked = type { i64, ptr }

define internal ptr @first_element(ptr %descriptor, i64 %size) {
  %head = load %descriptor, ptr %descriptor
  %aligned = extractvalue %descriptor %head, 1
  %offset = extractvalue %descriptor %head, 2
  %bytes = mul i64 %offset, %size
  %element = getelementptr i8, ptr %aligned, i64 %bytes
  ret ptr %element
}

define internal i64 @extent(ptr %descriptor, i64 %number) {
  %field = getelementptr %descriptor, ptr %descriptor, i64 0, i32 3, i64 %number
  %extent = load i64, ptr %field
  ret i64 %extent
}

define internal void @copy_from(
    i64 %axis, i64 %rank, i64 %size, ptr %source, ptr %target, ptr %from, ptr %to) {
entry:
  %is_element = icmp eq i64 %axis, %rank
  br i1 %is_element, label %element, label %slices
element:
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  ret void
slices:
  %count = call i64 @extent(ptr %source, i64 %axis)
  %stride_number = add i64 %rank, %axis
  %from_stride = call i64 @extent(ptr %source, i64 %stride_number)
  %to_stride = call i64 @extent(ptr %target, i64 %stride_number)
  %from_step = mul i64 %from_stride, %size
  %to_step = mul i64 %to_stride, %size
  %inner = add i64 %axis, 1
  br label %test
test:
  %index = phi i64 [0, %slices], [%next_index, %slice]
  %read = phi ptr [%from, %slices], [%next_read, %slice]
  %write = phi ptr [%to, %slices], [%next_write, %slice]
  %goes_on = icmp slt i64 %index, %count
  br i1 %goes_on, label %slice, label %done
slice:
  call void @copy_from(
      i64 %inner, i64 %rank, i64 %size, ptr %source, ptr %target, ptr %read, ptr %write)
  %next_index = add i64 %index, 1
  %next_read = getelementptr i8, ptr %read, i64 %from_step
  %next_write = getelementptr i8, ptr %write, i64 %to_step
  br label %test
done:
  ret void
}

define void @memrefCopy(i64 %size, ptr %unranked_source, ptr %unranked_target) {
  %source_pair = load %unranked, ptr %unranked_source
  %target_pair = load %unranked, ptr %unranked_target
  %rank = extractvalue %unranked %source_pair, 0
  %source = extractvalue %unranked %source_pair, 1
  %target = extractvalue %unranked %target_pair, 1
  %from = call ptr @first_element(ptr %source, i64 %size)
  %to = call ptr @first_element(ptr %target, i64 %size)
  call void @copy_from(i64 0, i64 %rank, i64 %size, ptr %source, ptr %target, ptr %from, ptr %to)
  ret void
}
