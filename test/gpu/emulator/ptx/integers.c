// Arithmetic on integers, bits and predicates.
#include "machine.h"

typedef __int128 Wide;

static Wide widen(uint64_t x, Type type) {
  return type.family == SIGNED ? (Wide)(int64_t)extend(x, type) : (Wide)extend(x, type);
}

static uint64_t product(const Instruction *in, uint64_t a, uint64_t b) {
  if (HAS(in, lo)) return a * b;
  unsigned __int128 whole = (unsigned __int128)widen(a, in->type) * widen(b, in->type);
  return HAS(in, hi) ? whole >> in->type.bits : whole;
}

static uint64_t sum(const Instruction *in, uint64_t a, uint64_t b, int sign, bool takes_carry,
                    uint64_t *registers) {
  if (HAS(in, sat)) {
    Wide exact = widen(a, in->type) + sign * widen(b, in->type);
    return MAX(INT32_MIN, MIN(exact, INT32_MAX));
  }
  if (!takes_carry && !HAS(in, cc)) return a + sign * b;
  unsigned bits = in->type.bits;
  Wide exact =
      low_bits(a, bits) + sign * ((Wide)low_bits(b, bits) + (takes_carry && registers[CARRY]));
  if (HAS(in, cc)) registers[CARRY] = exact >> bits & 1;
  return exact;
}

static uint64_t permute_bytes(uint64_t bytes, uint64_t selectors) {
  uint64_t result = 0;
  for (int i = 0; i < 4; i++, selectors >>= 4) {
    uint8_t byte = bytes >> 8 * (selectors & 7);
    result |= (uint64_t)(selectors & 8 ? (byte & 0x80 ? 0xFF : 0) : byte) << 8 * i;
  }
  return result;
}

static uint64_t extract_field(Type type, uint64_t x, unsigned start, unsigned length) {
  if (!length) return 0;
  uint64_t shifted = widen(x, type) >> MIN(start, 64);
  return extend(shifted, (Type){type.family, MIN(length, 64), 1});
}

static uint64_t insert_field(uint64_t field, uint64_t x, unsigned start, unsigned length) {
  if (start >= 64) return x;
  uint64_t mask = low_bits(-1, length) << start;
  return (x & ~mask) | (field << start & mask);
}

uint64_t integer_result(const Instruction *in, Opcode opcode, uint64_t a, uint64_t b, uint64_t c,
                        uint64_t *registers) {
  Type type = in->type;
  unsigned bits = type.bits;
#define A widen(a, type)
#define B widen(b, type)
#define LIMITED(n) (HAS(in, clamp) ? MIN((uint32_t)(n), 32) : (n) & 31)
  switch (opcode) {
  case OP_add: case OP_addc: return sum(in, a, b, 1, opcode == OP_addc, registers);
  case OP_sub: case OP_subc: return sum(in, a, b, -1, opcode == OP_subc, registers);
  case OP_mul: return product(in, a, b);
  case OP_mad: case OP_madc: return sum(in, product(in, a, b), c, 1, opcode == OP_madc, registers);
  case OP_mul24: type.bits = 24; return A * B;
  case OP_sad: return c + (A < B ? B - A : A - B);
  case OP_div: return B ? (uint64_t)(A / B) : POISON;  // A card does not trap either.
  case OP_rem: return B ? (uint64_t)(A % B) : POISON;
  case OP_abs: return A < 0 ? -a : a;
  case OP_neg: return -a;
  case OP_min: return HAS(in, relu) ? MAX(MIN(A, B), 0) : MIN(A, B);
  case OP_max: return HAS(in, relu) ? MAX(MAX(A, B), 0) : MAX(A, B);
  case OP_and: return a & b;
  case OP_or: return a | b;
  case OP_xor: return a ^ b;
  case OP_not: return ~a;
  case OP_shl: return (uint32_t)b >= bits ? 0 : a << (uint32_t)b;
  case OP_shr: return A >> MIN((uint32_t)b, bits);
  case OP_shf: {
    uint64_t both = b << 32 | (uint32_t)a;
    return HAS(in, l) ? both << LIMITED(c) >> 32 : both >> LIMITED(c);
  }
  case OP_popc: return __builtin_popcountll(low_bits(a, bits));
  case OP_clz: return A ? __builtin_clzll(A) - (64 - bits) : bits;
  case OP_bfind: {
    uint64_t magnitude = A < 0 ? ~A : A;
    if (!magnitude) return UINT32_MAX;
    unsigned position = 63 - __builtin_clzll(magnitude);
    return HAS(in, shiftamt) ? bits - 1 - position : position;
  }
  case OP_brev: {
    uint64_t reversed = 0;
    for (unsigned i = 0; i < bits; i++) reversed = reversed << 1 | (a >> i & 1);
    return reversed;
  }
  case OP_bfe: return extract_field(type, a, b & 0xFF, c & 0xFF);
  case OP_bfi: return insert_field(a, b, c & 0xFF, registers[in->operands[4]] & 0xFF);
  case OP_szext: return extract_field(type, a, 0, LIMITED(b));
  case OP_bmsk: return insert_field(-1, 0, LIMITED(a), LIMITED(b));
  case OP_prmt: return permute_bytes(b << 32 | (uint32_t)a, c);
  default: fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "the instruction does not take integers");
  }
}
