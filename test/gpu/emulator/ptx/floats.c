// Arithmetic on floats, and conversions. A double has more than twice the digits of the narrower
// types, so computing in it and rounding again is exact. Approximations come out as good as libm's.
#include "machine.h"
#include <fenv.h>
#include <math.h>

typedef union { double value; uint64_t bits; } Double;
typedef union { float value; uint32_t bits; } Single;

static const Type SINGLE = {FLOAT, 32, 1};

double decode_float(uint64_t bits, Type type) {
  if (type.bits == 64) return (Double){.bits = bits}.value;
  if (type.bits == 32) return (Single){.bits = bits}.value;
  if (type.family == BFLOAT) return (Single){.bits = bits << 16}.value;
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double magnitude = exponent == 31
                         ? (fraction ? NAN : INFINITY)
                         : ldexp(fraction + (exponent ? 1024 : 0), MAX(exponent, 1) - 25);
  return bits & 0x8000 ? -magnitude : magnitude;
}

// In the current rounding mode.
uint64_t encode_float(double x, Type type) {
  if (type.bits == 64) return (Double){x}.bits;
  if (isnan(x)) return low_bits(-1, type.bits - 1);
  if (type.bits == 32) return (Single){x}.bits;
  int digits = type.family == BFLOAT ? 7 : 10, bias = type.family == BFLOAT ? 127 : 15;
  uint64_t sign = signbit(x) ? 0x8000 : 0, infinity = (2 * bias + 1) << digits;
  if (x == 0 || isinf(x)) return sign | (x ? infinity : 0);
  int exponent = MAX(ilogb(x), 1 - bias);
  uint64_t significand = fabs(nearbyint(ldexp(x, digits - exponent)));
  uint64_t magnitude = ((uint64_t)(exponent + bias - 1) << digits) + significand;
  if (magnitude < infinity) return sign | magnitude;
  bool stays_finite =
      fegetround() == FE_TOWARDZERO || fegetround() == (sign ? FE_UPWARD : FE_DOWNWARD);
  return sign | (infinity - stays_finite);
}

static uint64_t flush_subnormal(uint64_t bits, Type type) {
  int digits = type.bits == 64 ? 52 : type.bits == 32 ? 23 : type.family == BFLOAT ? 7 : 10;
  return low_bits(bits, type.bits - 1) >> digits ? bits : bits & 1ull << (type.bits - 1);
}

static double input(const Instruction *in, uint64_t bits, Type type) {
  return decode_float(HAS(in, ftz) ? flush_subnormal(bits, type) : bits, type);
}

static uint64_t output(const Instruction *in, double x) {
  if (HAS(in, sat)) x = x > 0 ? MIN(x, 1) : 0;
  if (HAS(in, relu) && x < 0) x = 0;
  uint64_t bits = encode_float(x, in->type);
  return HAS(in, ftz) ? flush_subnormal(bits, in->type) : bits;
}

int compare_floats(const Instruction *in, uint64_t a, uint64_t b) {
  double x = input(in, a, in->type), y = input(in, b, in->type);
  return x < y ? LESS : x == y ? EQUAL : x > y ? GREATER : UNORDERED;
}

static double extremum(const Instruction *in, double x, double y, bool is_max) {
  if (isnan(x) || isnan(y)) return HAS(in, NaN) ? NAN : isnan(x) ? y : x;
  return (x == y ? !!signbit(x) : x < y) == is_max ? y : x;
}

// Not inlined, so that no arithmetic moves across a change of the rounding mode.
__attribute__((noinline)) static uint64_t compute(const Instruction *in, Opcode opcode, uint64_t a,
                                                  uint64_t b, uint64_t c) {
  Type type = in->type;
  double x = input(in, a, type), y = input(in, b, type);
  switch (opcode) {
  case OP_add: return output(in, x + y);
  case OP_sub: return output(in, x - y);
  case OP_mul: return output(in, x * y);
  case OP_div: return output(in, x / y);
  case OP_fma: case OP_mad: {
    double z = input(in, c, type);
    return output(in, type.bits == 32 ? fmaf(x, y, z) : fma(x, y, z));
  }
  case OP_min: case OP_max: return output(in, extremum(in, x, y, opcode == OP_max));
  case OP_sqrt: return output(in, sqrt(x));
  case OP_rcp: case OP_rsqrt: {
    uint64_t bits = output(in, 1 / (opcode == OP_rcp ? x : sqrt(x)));
    return type.bits == 64 && HAS(in, approx) && HAS(in, ftz) ? bits >> 32 << 32 : bits;
  }
  case OP_sin: return output(in, sin(x));
  case OP_cos: return output(in, cos(x));
  case OP_lg2: return output(in, log2(x));
  case OP_ex2: return output(in, exp2(x));
  case OP_tanh: return output(in, tanh(x));
  case OP_abs: return output(in, fabs(x));
  case OP_neg: return output(in, -x);
  case OP_copysign: return low_bits(b, type.bits - 1) | (a & 1ull << (type.bits - 1));
  default: fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "the instruction does not take floats");
  }
}

#define ROUNDED(in, expression) \
  if (in->rounding == FE_TONEAREST) return expression; \
  fesetround(in->rounding); \
  volatile uint64_t result = expression; \
  fesetround(FE_TONEAREST); \
  return result

uint64_t float_result(const Instruction *in, Opcode opcode, uint64_t a, uint64_t b, uint64_t c) {
  ROUNDED(in, compute(in, opcode, a, b, c));
}

static uint64_t saturate(long double x, Type type) {
  bool is_signed = type.family == SIGNED;
  uint64_t most = low_bits(-1, type.bits - is_signed);
  if (x >= most) return most;
  if (!is_signed) return x <= 0 ? 0 : (uint64_t)x;
  return x <= (int64_t)~most ? ~most : (uint64_t)(int64_t)x;
}

__attribute__((noinline)) static uint64_t convert_rounded(const Instruction *in, uint64_t bits) {
  Type to = in->type, from = in->source_type;
  if (!is_float(from)) {
    bits = extend(bits, from);
    long double exact = from.family == SIGNED ? (long double)(int64_t)bits : (long double)bits;
    if (!is_float(to)) return saturate(exact, to);
    return output(in, to.bits == 32 ? (float)exact : (double)exact);
  }
  double x = from.bits == 32 ? input(in, bits, SINGLE) : decode_float(bits, from);
  x = HAS(in, rni) ? nearbyint(x) : HAS(in, rzi) ? trunc(x) : HAS(in, rmi) ? floor(x)
      : HAS(in, rpi) ? ceil(x) : x;
  if (is_float(to)) return output(in, x);
  if (isnan(x)) return from.bits == 64 || to.bits == 64 ? extend(1ull << (to.bits - 1), to) : 0;
  return saturate(x, to);
}

uint64_t convert(const Instruction *in, uint64_t x) {
  if (!is_float(in->type) && !is_float(in->source_type) && !HAS(in, sat))
    return extend(extend(x, in->source_type), in->type);
  ROUNDED(in, convert_rounded(in, x));
}
