; Large blocks that have been freed, kept for the next request of about their size.
;
; malloc gives such a block back to the system, so that each call would fault its pages in again.
; A request that no spare fits first frees spares of as many bytes, so they do not add up: the
; process holds little more than its kernels have once needed at the same time.
; Slots change by atomic exchange, since a lock might be held across a fork.

@spares = internal global [8 x ptr] zeroinitializer
@spare_bytes = internal global i64 0
@smallest_spare = internal constant i64 1048576
@most_spare_bytes = internal constant i64 268435456

define internal i1 @is_worth_keeping(i64 %size) {
  %smallest = load i64, ptr @smallest_spare
  %answer = icmp uge i64 %size, %smallest
  ret i1 %answer
}

; Frees a block that is in no ring, or keeps it as a spare.
define void @sparse_opt.release(ptr %block) {
entry:
  %room = call i64 @room_in(ptr %block)
  %is_large = call i1 @is_worth_keeping(i64 %room)
  br i1 %is_large, label %count, label %discard
count:
  %others = atomicrmw add ptr @spare_bytes, i64 %room monotonic
  %all = add i64 %others, %room
  %most = load i64, ptr @most_spare_bytes
  %is_allowed = icmp ule i64 %all, %most
  br i1 %is_allowed, label %try, label %uncount
try:
  %number = phi i64 [0, %count], [%next, %taken]
  %slot = getelementptr ptr, ptr @spares, i64 %number
  %exchange = cmpxchg ptr %slot, ptr null, ptr %block release monotonic
  %was_empty = extractvalue { ptr, i1 } %exchange, 1
  br i1 %was_empty, label %done, label %taken
taken:
  %next = add i64 %number, 1
  %has_more = icmp ult i64 %next, 8
  br i1 %has_more, label %try, label %uncount
uncount:
  atomicrmw sub ptr @spare_bytes, i64 %room monotonic
  br label %discard
discard:
  call void @free(ptr %block)
  br label %done
done:
  ret void
}

; Empties a slot. Gives its block, or null.
define internal ptr @take_spare(i64 %number) {
entry:
  %slot = getelementptr ptr, ptr @spares, i64 %number
  %block = atomicrmw xchg ptr %slot, ptr null acquire
  %is_empty = icmp eq ptr %block, null
  br i1 %is_empty, label %done, label %uncount
uncount:
  %room = call i64 @room_in(ptr %block)
  atomicrmw sub ptr @spare_bytes, i64 %room monotonic
  br label %done
done:
  ret ptr %block
}

; A spare of `size` bytes, or of up to a quarter more. Null if there is none.
define internal ptr @fitting_spare(i64 %size) {
entry:
  %quarter = lshr i64 %size, 2
  br label %try
try:
  %number = phi i64 [0, %entry], [%next, %pass]
  %block = call ptr @take_spare(i64 %number)
  %is_empty = icmp eq ptr %block, null
  br i1 %is_empty, label %pass, label %measure
measure:
  %room = call i64 @room_in(ptr %block)
  %excess = sub i64 %room, %size
  %is_enough = icmp uge i64 %room, %size
  %is_close = icmp ule i64 %excess, %quarter
  %fits = and i1 %is_enough, %is_close
  br i1 %fits, label %found, label %put_back
found:
  ret ptr %block
put_back:
  call void @sparse_opt.release(ptr %block)
  br label %pass
pass:
  %next = add i64 %number, 1
  %has_more = icmp ult i64 %next, 8
  br i1 %has_more, label %try, label %none
none:
  ret ptr null
}

; Frees spares until they come to `size` bytes, or none is left.
define internal void @free_spares(i64 %size) {
entry:
  br label %try
try:
  %number = phi i64 [0, %entry], [%next, %pass]
  %wanted = phi i64 [%size, %entry], [%still_wanted, %pass]
  %block = call ptr @take_spare(i64 %number)
  %is_empty = icmp eq ptr %block, null
  br i1 %is_empty, label %pass, label %discard
discard:
  %room = call i64 @room_in(ptr %block)
  call void @free(ptr %block)
  br label %pass
pass:
  %freed = phi i64 [0, %try], [%room, %discard]
  %still_wanted = call i64 @llvm.usub.sat.i64(i64 %wanted, i64 %freed)
  %next = add i64 %number, 1
  %has_more = icmp ult i64 %next, 8
  %wants_more = icmp ne i64 %still_wanted, 0
  %goes_on = and i1 %has_more, %wants_more
  br i1 %goes_on, label %try, label %done
done:
  ret void
}
