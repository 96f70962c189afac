; Fails a call before it overflows its thread's stack. stack.py says where that is checked.

; For each thread, the address that compiled code must stay above. Null until it is needed.
@floor_key = internal global i64 0

; A quarter of the stack, or 256 KiB if that is less, is left for the C library, Python and signals.
; An unlimited stack counts as 1 GiB, so that endless recursion ends before memory does.
define internal i64 @find_floor(i64 %here) cold {
  %lowest_place = alloca i64
  %size_place = alloca i64
  ; If the system does not tell, there is 1 MiB.
  %guess = sub i64 %here, 1048576
  store i64 %guess, ptr %lowest_place
  store i64 1048576, ptr %size_place
  call void @sparse_opt.shield()
  call void @find_stack(ptr %lowest_place, ptr %size_place)
  %lowest = load i64, ptr %lowest_place
  %size = load i64, ptr %size_place
  %quarter = lshr i64 %size, 2
  %reserved = call i64 @llvm.umin.i64(i64 %quarter, i64 262144)
  %excess = call i64 @llvm.usub.sat.i64(i64 %size, i64 1073741824)
  %unused = add i64 %reserved, %excess
  %floor = add i64 %lowest, %unused
  %key = load i64, ptr @floor_key
  %word = inttoptr i64 %floor to ptr
  call i32 @pthread_setspecific(i64 %key, ptr %word)
  call void @sparse_opt.unshield()
  ret i64 %floor
}

; Gives `count` if there is room for as many elements of `size` bytes, and else fails with `status`.
define i64 @sparse_opt.claim_stack(i64 %count, i64 %size, i32 %status) {
entry:
  %marker = alloca i8
  %here = ptrtoint ptr %marker to i64
  %key = load i64, ptr @floor_key
  %word = call ptr @pthread_getspecific(i64 %key)
  %known = ptrtoint ptr %word to i64
  %is_known = icmp ne i64 %known, 0
  br i1 %is_known, label %compare, label %find
find:
  %found = call i64 @find_floor(i64 %here)
  br label %compare
compare:
  %floor = phi i64 [%known, %entry], [%found, %find]
  %room = call i64 @llvm.usub.sat.i64(i64 %here, i64 %floor)
  %product = call { i64, i1 } @llvm.umul.with.overflow.i64(i64 %count, i64 %size)
  %bytes = extractvalue { i64, i1 } %product, 0
  %overflows = extractvalue { i64, i1 } %product, 1
  %exceeds = icmp uge i64 %bytes, %room
  %fails = or i1 %overflows, %exceeds
  br i1 %fails, label %fail, label %done
fail:
  call void @sparse_opt.fail(i32 %status)
  unreachable
done:
  ret i64 %count
}
