; The conversions of 16-bit floats that LLVM calls where the processor has no instruction.

; Rounds to odd, after which rounding again to fewer bits gives what rounding once would.
define internal float @to_odd_float(double %value) {
  %near = fptrunc double %value to float
  %back = fpext float %near to double
  %size = call double @llvm.fabs.f64(double %value)
  %near_size = call double @llvm.fabs.f64(double %back)
  %went_up = fcmp ogt double %near_size, %size
  %is_inexact = fcmp one double %back, %value
  %bits = bitcast float %near to i32
  %excess = zext i1 %went_up to i32
  %truncated = sub i32 %bits, %excess
  %sticky = zext i1 %is_inexact to i32
  %odd = or i32 %truncated, %sticky
  %result = bitcast i32 %odd to float
  ret float %result
}

; Shifts right, rounding to the nearest and ties to even.
define internal i32 @round_off(i32 %bits, i32 %count) {
  %kept = lshr i32 %bits, %count
  %is_odd = and i32 %kept, 1
  %unit = shl i32 1, %count
  %half = lshr i32 %unit, 1
  %under_half = sub i32 %half, 1
  %bias = add i32 %under_half, %is_odd
  %biased = add i32 %bits, %bias
  %rounded = lshr i32 %biased, %count
  ret i32 %rounded
}

define bfloat @__truncsfbf2(float %value) {
  %bits = bitcast float %value to i32
  %rounded = call i32 @round_off(i32 %bits, i32 16)
  %high = lshr i32 %bits, 16
  %quiet = or i32 %high, u0x40
  %is_nan = fcmp uno float %value, 0.0
  %chosen = select i1 %is_nan, i32 %quiet, i32 %rounded
  %narrow = trunc i32 %chosen to i16
  %result = bitcast i16 %narrow to bfloat
  ret bfloat %result
}

define bfloat @__truncdfbf2(double %value) {
  %odd = call float @to_odd_float(double %value)
  %result = call bfloat @__truncsfbf2(float %odd)
  ret bfloat %result
}

define half @__truncsfhf2(float %value) {
  %bits = bitcast float %value to i32
  %size_bits = and i32 %bits, u0x7FFFFFFF
  ; A normal result has its exponent's bias lowered by 127 - 15, and overflows to infinity.
  %rebiased = sub i32 %size_bits, u0x38000000
  %rounded = call i32 @round_off(i32 %rebiased, i32 13)
  %normal = call i32 @llvm.umin.i32(i32 %rounded, i32 u0x7C00)
  ; Adding 0.5 leaves the units of a subnormal result in the last bits.
  %size = bitcast i32 %size_bits to float
  %shifted = fadd float %size, 0.5
  %shifted_bits = bitcast float %shifted to i32
  %subnormal = sub i32 %shifted_bits, u0x3F000000
  %is_subnormal = icmp ult i32 %size_bits, u0x38800000
  %number = select i1 %is_subnormal, i32 %subnormal, i32 %normal
  %is_nan = fcmp uno float %value, 0.0
  %unsigned = select i1 %is_nan, i32 u0x7E00, i32 %number
  %high = lshr i32 %bits, 16
  %sign = and i32 %high, u0x8000
  %signed = or i32 %unsigned, %sign
  %narrow = trunc i32 %signed to i16
  %result = bitcast i16 %narrow to half
  ret half %result
}

define half @__truncdfhf2(double %value) {
  %odd = call float @to_odd_float(double %value)
  %result = call half @__truncsfhf2(float %odd)
  ret half %result
}

define float @__extendhfsf2(half %value) {
  %narrow = bitcast half %value to i16
  %bits = zext i16 %narrow to i32
  %size_bits = and i32 %bits, u0x7FFF
  %placed = shl i32 %size_bits, 13
  ; Multiplying by 2^112 corrects the exponent's bias, for subnormals too.
  %small = bitcast i32 %placed to float
  %scaled = fmul float %small, 0x46F0000000000000
  %finite = bitcast float %scaled to i32
  %special = or i32 %placed, u0x7F800000
  %is_special = icmp uge i32 %size_bits, u0x7C00
  %unsigned = select i1 %is_special, i32 %special, i32 %finite
  %low_sign = and i32 %bits, u0x8000
  %sign = shl i32 %low_sign, 16
  %signed = or i32 %unsigned, %sign
  %result = bitcast i32 %signed to float
  ret float %result
}
