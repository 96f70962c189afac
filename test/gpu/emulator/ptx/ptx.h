// PTX as it is parsed, and the machine that runs it.
//
// Every operand is a register of 64 bits: constants and the addresses of variables get one each.
// An instruction reads as many bits as its type has, and may leave anything in the others.
#pragma once
#include "../emulator.h"

#define ROUNDING "rn rz rm rp ftz sat "
#define COMPARING "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor ftz "
#define ORDERING "weak volatile relaxed acquire release acq_rel sc cta cluster gpu sys "
#define SPACES "global shared shared::cta local const param param::entry param::func "
#define ACCESSING ORDERING SPACES "v2 v4 nc ca cg cs lu cv wb wt "
#define UPDATING ORDERING SPACES "add min max and or xor inc dec cas exch noftz "

// Its name, how many operands it has at least, and the modifiers that are emulated.
#define OPCODES(X) \
  X(add, 3, ROUNDING "cc") X(sub, 3, ROUNDING "cc") X(addc, 3, "cc") X(subc, 3, "cc") \
  X(mul, 3, ROUNDING "lo hi wide") X(mad, 4, ROUNDING "lo hi wide cc") X(madc, 4, "lo hi cc") \
  X(mul24, 3, "lo") X(sad, 4, "") X(div, 3, ROUNDING "approx full") X(rem, 3, "") \
  X(abs, 2, "ftz") X(neg, 2, "ftz") X(min, 3, "ftz NaN relu") X(max, 3, "ftz NaN relu") \
  X(and, 3, "") X(or, 3, "") X(xor, 3, "") X(not, 2, "") X(shl, 3, "") X(shr, 3, "") \
  X(shf, 4, "l r wrap clamp") X(popc, 2, "") X(clz, 2, "") X(bfind, 2, "shiftamt") \
  X(brev, 2, "") X(bfe, 4, "") X(bfi, 5, "") X(prmt, 4, "") X(szext, 3, "wrap clamp") \
  X(bmsk, 3, "wrap clamp") \
  X(fma, 4, ROUNDING "relu") X(rcp, 2, ROUNDING "approx") X(sqrt, 2, ROUNDING "approx") \
  X(rsqrt, 2, "approx ftz") X(sin, 2, "approx ftz") X(cos, 2, "approx ftz") \
  X(lg2, 2, "approx ftz") X(ex2, 2, "approx ftz") X(tanh, 2, "approx") X(copysign, 3, "") \
  X(setp, 3, COMPARING) X(selp, 4, "") X(mov, 2, "") \
  X(cvt, 2, ROUNDING "rni rzi rmi rpi relu") X(cvta, 2, SPACES "to") X(isspacep, 2, SPACES) \
  X(ld, 2, ACCESSING) X(ldu, 2, ACCESSING) X(st, 2, ACCESSING) \
  X(atom, 3, UPDATING) X(red, 2, UPDATING) \
  X(alloca, 2, "") X(stacksave, 1, "") X(stackrestore, 1, "") \
  X(membar, 0, "cta gl sys") X(fence, 0, ORDERING) X(nanosleep, 1, "") \
  X(bra, 0, "uni") X(brx, 1, "idx uni") X(call, 0, "uni") X(ret, 0, "uni") \
  X(exit, 0, "") X(trap, 0, "") \
  X(bar, 1, "cta sync warp red popc and or") X(barrier, 1, "cta sync aligned red popc and or") \
  X(shfl, 5, "sync up down bfly idx") X(vote, 3, "sync all any uni ballot") \
  X(redux, 3, "sync add min max and or xor") X(match, 3, "sync any") X(activemask, 1, "")

// The modifiers that make a difference here.
#define FLAGS(X) \
  X(ftz) X(sat) X(relu) X(NaN) X(approx) X(lo) X(hi) X(wide) X(cc) X(l) X(clamp) X(shiftamt) \
  X(to) X(inc) X(dec) X(cas) X(exch) X(warp) X(red) X(aligned) X(up) X(down) X(bfly) X(all) \
  X(any) X(uni) X(ballot) X(rni) X(rzi) X(rmi) X(rpi) X(nc) X(volatile) X(relaxed) \
  X(acquire) X(release) X(acq_rel)

#define AS_OPCODE(name, ...) OP_##name,
#define AS_FLAG(name) FLAG_##name,
typedef enum { OP_NONE, OPCODES(AS_OPCODE) } Opcode;
enum { FLAGS(AS_FLAG) };
#define HAS(in, name) ((in)->flags >> FLAG_##name & 1)

typedef enum { UNSIGNED, SIGNED, FLOAT, BFLOAT } Family;
typedef struct { uint8_t family, bits, lanes; } Type;
typedef enum { GENERIC, GLOBAL, SHARED, LOCAL } Space;  // Parameters are local, constants global.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

// The first registers of each call.
enum {
  TID, NTID = TID + 3, CTAID = NTID + 3, NCTAID = CTAID + 3, LANEID = NCTAID + 3, WARPID,
  LANEMASK_EQ, LANEMASK_LT, LANEMASK_LE, LANEMASK_GT, LANEMASK_GE, DYNAMIC_SMEM_SIZE,
  ALWAYS, SINK, CARRY, CALL_SITE, CALLER, CALLER_LOCALS, FRAME, FIRST_FREE_REGISTER
};

typedef struct Function Function;

typedef struct {
  Opcode opcode, combiner;  // The latter as the `add` of `atom.add`.
  Type type, source_type;
  uint8_t space, outcomes, vector, operand_count;
  uint8_t first_count;      // How many registers the first operand has, as `{a, b}` or `p|q`.
  bool negates_guard, negates_predicate;
  int guard, rounding, line;
  uint64_t flags;
  int operands[6];
  int64_t offset;           // Of its address, or the index of the instruction that it jumps to.
  unsigned region_hint;
  Function *callee;         // NULL if its first operand holds the address.
  unsigned argument_count;
  int *arguments;           // The addresses of a call's results, then of its parameters.
} Instruction;

typedef struct { uint32_t offset, size; } Slot;

struct Function {
  char *name;
  bool is_kernel, is_defined;
  LIST(Instruction) code;
  LIST(uint64_t) registers;   // As a call finds them.
  LIST(int) frame_addresses;  // The registers that are relative to the call's local memory.
  LIST(Slot) parameters;      // Results first.
  LIST(int) shared_variables;
  uint32_t result_count, parameter_bytes, frame_bytes, shared_bytes;
  uint32_t max_threads, required_block[3];
};

// Each shared variable has a range of addresses to itself. The first is the dynamic one.
enum { SHARED_STRIDE = 1 << 19, STATIC_SHARED_LIMIT = 48 << 10, FIRST_LOCAL_ADDRESS = 4096 };

typedef struct {
  LIST(Function *) functions;
  LIST(Slot) shared_variables;
  LIST(uint64_t) global_variables;
} Module;

typedef struct {
  Module *module;
  Function *kernel;
  uint32_t grid[3], block[3], shared_bytes;
  uint8_t parameters[];
} Launch;

Module *parse_module(const char *text, char *error, size_t error_size);
void free_module(Module *module);
CUresult run_grid(const Launch *launch, int device);

// opcodes.c

bool parse_type(const char *word, Type *type);
int decode_opcode(char *spelling, Instruction *in);  // Its least number of operands, or -1.

// integers.c and floats.c

static inline uint64_t low_bits(uint64_t x, unsigned bits) {
  return bits >= 64 ? x : x & ((1ull << bits) - 1);
}

static inline uint64_t extend(uint64_t x, Type type) {
  int unused = 64 - type.bits;
  return type.family == SIGNED ? (uint64_t)((int64_t)(x << unused) >> unused)
                               : x << unused >> unused;
}

static inline bool is_float(Type type) { return type.family >= FLOAT; }

uint64_t integer_result(const Instruction *in, Opcode opcode, uint64_t a, uint64_t b, uint64_t c,
                        uint64_t *registers);
uint64_t float_result(const Instruction *in, Opcode opcode, uint64_t a, uint64_t b, uint64_t c);
uint64_t convert(const Instruction *in, uint64_t x);
double decode_float(uint64_t bits, Type type);
uint64_t encode_float(double x, Type type);
int compare_floats(const Instruction *in, uint64_t a, uint64_t b);
