// Loads, stores and atomic updates, each of them checked.
#include "machine.h"

Space space_of(uint64_t address) {
  return address >> 32 == SHARED_WINDOW >> 32 ? SHARED
         : address >> 32 == LOCAL_WINDOW >> 32 ? LOCAL : GLOBAL;
}

uint64_t window_of(Space space) {
  return space == SHARED ? SHARED_WINDOW : space == LOCAL ? LOCAL_WINDOW : 0;
}

static Place shared_place(Block *block, uint32_t address, unsigned size) {
  const Module *module = machine.launch->module;
  uint32_t index = address / SHARED_STRIDE - 1;
  if (index >= module->shared_variables.count) return (Place){0};
  Slot slot = module->shared_variables.at[index];
  if (index == 0) slot.size = machine.launch->shared_bytes;
  uint32_t offset = address % SHARED_STRIDE - slot.offset;
  if ((uint64_t)offset + size > slot.size) return (Place){0};
  SharedVariable *variable = &block->shared[index];
  if (!variable->bytes) poison(variable->bytes = malloc(slot.size), slot.size);
  return (Place){variable->bytes + offset, SHARED, &variable->shadow, offset, slot.size};
}

static Place global_place(Thread *t, uint64_t address, unsigned size, bool writes) {
  Region *r = reachable_region(machine.device, address, size, writes, &t->at->region_hint);
  if (!r) return (Place){0};
  uint64_t offset = address - r->address;
  return (Place){r->bytes + offset, GLOBAL, &r->shadow, offset, r->size};
}

static Place local_place(Thread *t, uint32_t address, unsigned size) {
  uint64_t offset = (uint32_t)(address - FIRST_LOCAL_ADDRESS);
  return (Place){offset + size <= t->locals.count ? t->locals.at + offset : NULL, LOCAL};
}

Place locate(Thread *t, Space space, uint64_t address, unsigned size, bool writes) {
  if (space == GENERIC) space = space_of(address);
  Place place = space == GLOBAL   ? global_place(t, address, size, writes)
                : space == SHARED ? shared_place(t->block, address, size)
                                  : local_place(t, address, size);
  if (place.bytes && !(address & (size - 1))) return place;
  fault(place.bytes ? CUDA_ERROR_MISALIGNED_ADDRESS : CUDA_ERROR_ILLEGAL_ADDRESS,
        "%s %s of %u bytes at %#lx (%s)", place.bytes ? "a misaligned" : "an out-of-bounds",
        writes ? "write" : "read", size, address,
        space == GLOBAL ? describe_address(address)
        : space == SHARED ? "shared memory" : "local memory");
}

static inline uint64_t read_bits(const void *bytes, unsigned size) {
  return size == 8 ? *(uint64_t *)bytes : size == 4 ? *(uint32_t *)bytes
         : size == 2 ? *(uint16_t *)bytes : *(uint8_t *)bytes;
}

static inline void write_bits(Thread *t, Place place, unsigned size, uint64_t bits) {
  bool changes = read_bits(place.bytes, size) != low_bits(bits, 8 * size);
  check_access(t, place, size, changes ? WRITES : REWRITES);
  memcpy(place.bytes, &bits, size);
}

void load(Thread *t, const Instruction *in) {
  unsigned size = in->type.bits * in->type.lanes / 8;
  uint64_t address = t->r[in->operands[in->vector]] + in->offset;
  Place place = locate(t, in->space, address, size * in->vector, false);
  for (unsigned i = 0; i < in->vector; i++, place.bytes += size, place.offset += size) {
    check_access(t, place, size, READS);
    uint64_t bits = read_bits(place.bytes, size);
    t->r[in->operands[i]] = in->type.family == SIGNED ? extend(bits, in->type) : bits;
  }
}

void store(Thread *t, const Instruction *in) {
  unsigned size = in->type.bits * in->type.lanes / 8;
  Place place = locate(t, in->space, t->r[in->operands[0]] + in->offset, size * in->vector, true);
  for (unsigned i = 0; i < in->vector; i++, place.bytes += size, place.offset += size)
    write_bits(t, place, size, t->r[in->operands[i + 1]]);
}

void update_atomically(Thread *thread, const Instruction *in) {
  uint64_t *r = thread->r;
  const int *o = in->operands + (in->opcode == OP_atom);
  unsigned bits = in->type.bits * in->type.lanes;
  uint64_t address = r[o[0]] + in->offset, b = low_bits(r[o[1]], bits), new;
  Space space = in->space ?: space_of(address);
  if (space == LOCAL) fault(CUDA_ERROR_INVALID_ADDRESS_SPACE, "an atomic update of local memory");
  Place place = locate(thread, space, address, bits / 8, true);
  uint64_t old = read_bits(place.bytes, bits / 8);
  if (HAS(in, cas)) new = old == b ? r[o[2]] : old;
  else if (HAS(in, exch)) new = b;
  else if (HAS(in, inc)) new = old >= b ? 0 : old + 1;
  else if (HAS(in, dec)) new = old == 0 || old > b ? b : old - 1;
  else if (space == GLOBAL && in->type.family == FLOAT && in->type.bits == 32) {
    Instruction flushing = *in;  // As a card does, in global memory alone.
    flushing.flags |= 1ull << FLAG_ftz;
    new = combine(&flushing, old, b);
  } else new = combine(in, old, b);
  write_bits(thread, place, bits / 8, new);
  if (in->opcode == OP_atom) r[in->operands[0]] = old;
}
