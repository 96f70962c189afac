// Checks each access to memory.
#include "machine.h"

Space space_of(uint64_t address) {
  return address >> 32 == SHARED_WINDOW >> 32 ? SHARED
         : address >> 32 == LOCAL_WINDOW >> 32 ? LOCAL : GLOBAL;
}

uint64_t window_of(Space space) {
  return space == SHARED ? SHARED_WINDOW : space == LOCAL ? LOCAL_WINDOW : 0;
}

static uint8_t *shared_bytes(Block *block, uint32_t address, unsigned size) {
  const Module *module = machine.launch->module;
  uint32_t index = address / SHARED_STRIDE - 1;
  if (index >= module->shared_variables.count) return NULL;
  Slot variable = module->shared_variables.at[index];
  if (index == 0) variable.size = machine.launch->shared_bytes;
  uint32_t offset = address % SHARED_STRIDE - variable.offset;
  if ((uint64_t)offset + size > variable.size) return NULL;
  if (!block->shared[index]) poison(block->shared[index] = malloc(variable.size), variable.size);
  return block->shared[index] + offset;
}

uint8_t *locate(Thread *thread, Space space, uint64_t address, unsigned size, bool writes,
                unsigned *hint) {
  if (space == GENERIC) space = space_of(address);
  uint8_t *bytes;
  if (space == GLOBAL) {
    bytes = device_bytes(machine.device, address, size, writes, hint);
  } else if (space == SHARED) {
    bytes = shared_bytes(thread->block, address, size);
  } else {
    uint64_t offset = (uint32_t)(address - FIRST_LOCAL_ADDRESS);
    bytes = offset + size <= thread->locals.count ? thread->locals.at + offset : NULL;
  }
  if (bytes && !(address & (size - 1))) return bytes;
  fault(bytes ? CUDA_ERROR_MISALIGNED_ADDRESS : CUDA_ERROR_ILLEGAL_ADDRESS,
        "%s %s of %u bytes at %#lx (%s)", bytes ? "a misaligned" : "an out-of-bounds",
        writes ? "write" : "read", size, address,
        space == GLOBAL ? describe_address(address)
        : space == SHARED ? "shared memory" : "local memory");
}

void update_atomically(Thread *thread, Instruction *in) {
  uint64_t *r = thread->r;
  const int *o = in->operands + (in->opcode == OP_atom);
  unsigned bits = in->type.bits * in->type.lanes;
  uint64_t address = r[o[0]] + in->offset, b = low_bits(r[o[1]], bits), old = 0, new;
  Space space = in->space ?: space_of(address);
  if (space == LOCAL) fault(CUDA_ERROR_INVALID_ADDRESS_SPACE, "an atomic update of local memory");
  uint8_t *bytes = locate(thread, space, address, bits / 8, true, &in->region_hint);
  memcpy(&old, bytes, bits / 8);
  if (HAS(in, cas)) new = old == b ? r[o[2]] : old;
  else if (HAS(in, exch)) new = b;
  else if (HAS(in, inc)) new = old >= b ? 0 : old + 1;
  else if (HAS(in, dec)) new = old == 0 || old > b ? b : old - 1;
  else if (space == GLOBAL && in->type.family == FLOAT && in->type.bits == 32) {
    Instruction flushing = *in;  // As a card does, in global memory alone.
    flushing.flags |= 1ull << FLAG_ftz;
    new = combine(&flushing, old, b);
  } else new = combine(in, old, b);
  memcpy(bytes, &new, bits / 8);
  if (in->opcode == OP_atom) r[in->operands[0]] = old;
}
