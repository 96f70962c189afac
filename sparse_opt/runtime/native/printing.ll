; What vector.print calls, and the clocks. All output goes through C's stdout, to keep its order.

@signed_format = internal constant [5 x i8] c"%lld\00"
@unsigned_format = internal constant [5 x i8] c"%llu\00"
@float_format = internal constant [3 x i8] c"%g\00"
@string_format = internal constant [3 x i8] c"%s\00"
@flops_format = internal constant [11 x i8] c"%f GFLOPS\0A\00"
@open = internal constant [3 x i8] c"( \00"
@close = internal constant [3 x i8] c" )\00"
@comma = internal constant [3 x i8] c", \00"

declare i32 @printf(ptr, ...)
declare i32 @dprintf(i32, ptr, ...)
declare i32 @putchar(i32)
declare i32 @clock_gettime(i32, ptr)

define void @printI64(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @signed_format, i64 %value)
  ret void
}

define void @printU64(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @unsigned_format, i64 %value)
  ret void
}

define void @printF64(double %value) {
  call i32 (ptr, ...) @printf(ptr @float_format, double %value)
  ret void
}

define void @printF32(float %value) {
  %wide = fpext float %value to double
  call void @printF64(double %wide)
  ret void
}

define void @printF16(i16 %bits) {
  %value = bitcast i16 %bits to half
  %wide = call float @__extendhfsf2(half %value)
  call void @printF32(float %wide)
  ret void
}

define void @printBF16(i16 %bits) {
  %low = zext i16 %bits to i32
  %high = shl i32 %low, 16
  %wide = bitcast i32 %high to float
  call void @printF32(float %wide)
  ret void
}

define void @printString(ptr %text) {
  call i32 (ptr, ...) @printf(ptr @string_format, ptr %text)
  ret void
}

define void @printOpen() {
  call void @printString(ptr @open)
  ret void
}

define void @printClose() {
  call void @printString(ptr @close)
  ret void
}

define void @printComma() {
  call void @printString(ptr @comma)
  ret void
}

define void @printNewline() {
  call i32 @putchar(i32 10)
  ret void
}

define void @printFlops(double %flops) {
  %billions = fdiv double %flops, 1.0e9
  call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @flops_format, double %billions)
  ret void
}

define i64 @_mlir_ciface_nanoTime() {
  %time = alloca [2 x i64]
  call i32 @clock_gettime(i32 0, ptr %time)
  %pair = load [2 x i64], ptr %time
  %seconds = extractvalue [2 x i64] %pair, 0
  %rest = extractvalue [2 x i64] %pair, 1
  %whole = mul i64 %seconds, 1000000000
  %nanoseconds = add i64 %whole, %rest
  ret i64 %nanoseconds
}

define double @rtclock() {
  %count = call i64 @_mlir_ciface_nanoTime()
  %nanoseconds = sitofp i64 %count to double
  %seconds = fdiv double %nanoseconds, 1.0e9
  ret double %seconds
}
