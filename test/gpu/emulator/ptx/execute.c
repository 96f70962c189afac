// Runs the instructions of one thread.
#include "machine.h"

enum { MAX_STACK_BYTES = 4 << 20 };

static uint64_t allocate_local(Thread *t, size_t size, size_t alignment) {
  size_t start = ROUND_UP(t->locals.count, alignment);
  if (size > MAX_STACK_BYTES || start + size + 8 * t->registers.count > MAX_STACK_BYTES)
    fault(CUDA_ERROR_ILLEGAL_ADDRESS, "the stack overflows");
  (void)RESERVE(t->locals, start + size + 1);
  poison(t->locals.at + start, size);
  t->locals.count = start + size;
  return FIRST_LOCAL_ADDRESS + start;
}

static uint8_t *local_at(Thread *t, uint64_t address) {
  return t->locals.at + (address - FIRST_LOCAL_ADDRESS);
}

void enter_function(Thread *t, Function *f) {
  size_t base = t->registers.count, locals = t->locals.count;
  (void)RESERVE(t->registers, base + f->registers.count);
  t->registers.count += f->registers.count;
  uint64_t *r = t->r = memcpy(t->registers.at + base, f->registers.at, 8 * f->registers.count);
  r[CALLER_LOCALS] = locals;
  r[FRAME] = allocate_local(t, f->frame_bytes, 128);
  EACH(address, f->frame_addresses) r[*address] += r[FRAME];
  t->function = f;
  t->at = f->code.at;
}

static Function *function_at(uint64_t address, unsigned parameter_count) {
  EACH(f, machine.launch->module->functions)
    if ((uint64_t)*f == address && (*f)->is_defined && (*f)->parameters.count == parameter_count)
      return *f;
  fault(CUDA_ERROR_INVALID_PC, "there is no such function at %#lx", address);
}

static void call(Thread *t, Instruction *in) {
  Function *caller = t->function;
  Function *callee = in->callee ?: function_at(t->r[in->operands[0]], in->argument_count);
  enter_function(t, callee);
  uint64_t *r = t->r, *outer = r - caller->registers.count;
  memcpy(r, outer, 8 * ALWAYS);
  r[CALL_SITE] = (uint64_t)in;
  r[CALLER] = (uint64_t)caller;
  for (size_t i = callee->result_count; i < callee->parameters.count; i++) {
    Slot slot = callee->parameters.at[i];
    memcpy(local_at(t, r[FRAME] + slot.offset), local_at(t, outer[in->arguments[i]]), slot.size);
  }
}

static void return_to_caller(Thread *t) {
  Function *callee = t->function, *caller = (Function *)t->r[CALLER];
  Instruction *in = (Instruction *)t->r[CALL_SITE];
  uint64_t *r = t->r, *outer = r - caller->registers.count;
  for (size_t i = 0; i < callee->result_count; i++) {
    Slot slot = callee->parameters.at[i];
    memcpy(local_at(t, outer[in->arguments[i]]), local_at(t, r[FRAME] + slot.offset), slot.size);
  }
  t->locals.count = r[CALLER_LOCALS];
  t->registers.count -= callee->registers.count;
  t->r = outer;
  t->function = caller;
  t->at = in + 1;
}

static uint64_t scalar_result(const Instruction *in, Opcode opcode, uint64_t a, uint64_t b,
                              uint64_t c, uint64_t *r) {
  return is_float(in->type) ? float_result(in, opcode, a, b, c)
                            : integer_result(in, opcode, a, b, c, r);
}

static inline uint64_t result(const Instruction *in, Opcode opcode, uint64_t a, uint64_t b,
                              uint64_t c, uint64_t *r) {
  uint64_t low = scalar_result(in, opcode, a, b, c, r);
  if (in->type.lanes == 1) return low;
  return scalar_result(in, opcode, a >> 16, b >> 16, c >> 16, r) << 16 | (uint16_t)low;
}

uint64_t combine(const Instruction *in, uint64_t a, uint64_t b) {
  return result(in, in->combiner, a, b, 0, NULL);
}

static inline bool holds(const Instruction *in, uint64_t a, uint64_t b) {
  if (is_float(in->type)) return in->outcomes & compare_floats(in, a, b);
  a = extend(a, in->type), b = extend(b, in->type);
  bool is_less = in->type.family == SIGNED ? (int64_t)a < (int64_t)b : a < b;
  return in->outcomes & (a == b ? EQUAL : is_less ? LESS : GREATER);
}

static void set_predicates(const Instruction *in, uint64_t *r) {
  const int *o = in->operands + in->first_count;
  bool first = holds(in, r[o[0]], r[o[1]]);
  bool second = in->type.lanes == 2 ? holds(in, r[o[0]] >> 16, r[o[1]] >> 16) : !first;
  if (in->combiner) {
    bool c = (r[o[2]] & 1) != in->negates_predicate;
    first = integer_result(in, in->combiner, first, c, 0, r);
    second = integer_result(in, in->combiner, second, c, 0, r);
  }
  r[in->operands[0]] = first;
  if (in->first_count == 2) r[in->operands[1]] = second;
}

// `mov` with a list on one side packs or unpacks.
static void move_parts(const Instruction *in, uint64_t *r) {
  const int *o = in->operands;
  unsigned parts = in->operand_count - 1, bits = in->type.bits / parts;
  uint64_t whole = in->first_count > 1 ? r[o[parts]] : 0;
  for (unsigned i = 0; i < parts; i++)
    if (in->first_count > 1) r[o[i]] = whole >> i * bits;
    else whole |= low_bits(r[o[i + 1]], bits) << i * bits;
  if (in->first_count == 1) r[o[0]] = whole;
}

// An address of the wrong space becomes one that faults when it is used.
static uint64_t convert_address(const Instruction *in, uint64_t address) {
  if (HAS(in, to)) return space_of(address) == in->space ? address - window_of(in->space) : 0;
  return in->space == GLOBAL ? address : window_of(in->space) + (uint32_t)address;
}

// Until it waits, exits, or has made so many accesses that other threads could see.
void run_thread(Thread *t, unsigned accesses) {
  uint64_t *r = t->r;
  for (Instruction *in = t->at, *next;; in = next) {
    const int *o = in->operands;
    t->at = in;
    next = in + 1;
    if ((r[in->guard] & 1) == in->negates_guard) continue;
    switch (in->opcode) {
    case OP_mov:
      if (in->operand_count == 2) r[o[0]] = r[o[1]];
      else move_parts(in, r);
      continue;
    case OP_setp: set_predicates(in, r); continue;
    case OP_selp: r[o[0]] = r[o[3]] & 1 ? r[o[1]] : r[o[2]]; continue;
    case OP_cvt:
      r[o[0]] = in->type.lanes == 1 ? convert(in, r[o[1]])
                                    : convert(in, r[o[1]]) << 16 | convert(in, r[o[2]]);
      continue;
    case OP_cvta: r[o[0]] = convert_address(in, r[o[1]]); continue;
    case OP_isspacep: r[o[0]] = space_of(r[o[1]]) == in->space; continue;
    case OP_alloca:
      r[o[0]] = allocate_local(t, r[o[1]], in->operand_count > 2 ? MAX(r[o[2]], 8) : 8);
      continue;
    case OP_stacksave: r[o[0]] = FIRST_LOCAL_ADDRESS + t->locals.count; continue;
    case OP_stackrestore:
      t->locals.count = MIN(t->locals.count, r[o[0]] - FIRST_LOCAL_ADDRESS);
      continue;
    case OP_activemask: r[o[0]] = r[LANEMASK_EQ]; continue;  // Each lane runs by itself.
    case OP_ld: case OP_ldu: load(t, in); break;
    case OP_st: store(t, in); break;
    case OP_atom: case OP_red: update_atomically(t, in); break;
    case OP_membar: case OP_fence: machine.finds_races = false; break;
    case OP_nanosleep: break;
    case OP_bra:
      if (!machine.branches_left--) fault(CUDA_ERROR_LAUNCH_TIMEOUT, "the kernel does not end");
      next = t->function->code.at + in->offset;
      continue;
    case OP_brx: {
      Instruction *table = t->function->code.at + in->offset;
      next = table + 1 + (uint32_t)r[o[0]];
      if (next >= t->function->code.at + table->offset)
        fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a jump past its table");
      continue;
    }
    case OP_call:
      if (in->callee && !in->callee->is_defined) call_builtin(t, in);
      else call(t, in), next = t->at, r = t->r;
      continue;
    case OP_ret:
      if (t->function->is_kernel) return leave(t);
      return_to_caller(t), next = t->at, r = t->r;
      continue;
    case OP_exit: return leave(t);
    case OP_trap: fault(CUDA_ERROR_LAUNCH_FAILED, "a trap");
    case OP_bar: case OP_barrier: case OP_shfl: case OP_vote: case OP_redux: case OP_match:
      return arrive(t);
    default: r[o[0]] = result(in, in->opcode, r[o[1]], r[o[2]], r[o[3]], r); continue;
    }
    if (in->space != LOCAL && !--accesses) {
      t->at = next;
      return;
    }
  }
}
