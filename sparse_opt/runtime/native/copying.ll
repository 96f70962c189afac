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
