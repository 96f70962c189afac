// What threads do together: barriers, and the operations of a warp. As on a card since sm_70,
// nobody waits for a thread that has exited.
#include "machine.h"

// The operands after the destination.
static uint64_t source(const Thread *t, int i) {
  return t->r[t->at->operands[t->at->first_count + i]];
}
static uint64_t last_operand(const Thread *t) {
  return t->r[t->at->operands[t->at->operand_count - 1]];
}
static bool truth(const Thread *t, uint64_t p) { return (p & 1) != t->at->negates_predicate; }

// Barriers

static uint32_t barrier_number(const Thread *t) { return t->r[t->at->operands[HAS(t->at, red)]]; }

static void release_barrier(Block *block) {
  if (!block->at_barrier || block->at_barrier < block->running) return;
  Thread *first = NULL, *previous = NULL;
  unsigned votes = 0;
  for (Thread *t = block->threads; t < block->threads + block->size; t++) {
    if (t->state == EXITED) continue;
    first = first ?: t;
    bool is_aligned = t->at->opcode == OP_bar || HAS(t->at, aligned);
    if (barrier_number(t) != barrier_number(first) ||
        (is_aligned && previous && previous->index / 32 == t->index / 32 && previous->at != t->at))
      fault(CUDA_ERROR_LAUNCH_FAILED,
            "threads %u and %u wait at different barriers, on lines %d and %d", previous->index,
            t->index, previous->at->line, t->at->line);
    votes += HAS(t->at, red) && truth(t, last_operand(t));
    previous = t;
  }
  for (Thread *t = block->threads; t < block->threads + block->size; t++) {
    if (t->state == EXITED) continue;
    Opcode how = t->at->combiner;
    if (HAS(t->at, red))
      t->r[t->at->operands[0]] = how == OP_popc ? votes
                                 : how == OP_or ? votes > 0
                                                : votes == block->running;
    wake(t);
  }
  block->at_barrier = 0;
  block->barriers++;
}

static void arrive_at_barrier(Thread *t) {
  bool reduces = HAS(t->at, red);
  if (barrier_number(t) > 15) fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "there are only 16 barriers");
  if (t->at->operand_count > (reduces ? 3 : 1) &&
      (uint32_t)t->r[t->at->operands[1 + reduces]] != ROUND_UP(t->block->size, 32))
    fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a barrier for a part of a block is not emulated");
  t->state = AT_BARRIER;
  t->block->at_barrier++;
  release_barrier(t->block);
}

// Warps

static uint32_t members_of(const Thread *t) { return last_operand(t); }

// The value is undefined if the lane that is read takes no part.
static uint32_t shuffle(const Thread *lanes, int lane, uint32_t members, bool *is_in_range) {
  const Thread *t = &lanes[lane];
  int b = source(t, 1) & 31, clamp = source(t, 2) & 31, segment = source(t, 2) >> 8 & 31;
  int bound = (lane & segment) | (clamp & ~segment);
  int other = HAS(t->at, up) ? lane - b : HAS(t->at, down) ? lane + b
              : HAS(t->at, bfly) ? lane ^ b : (lane & segment) | (b & ~segment);
  *is_in_range = HAS(t->at, up) ? other >= bound : other <= bound;
  if (!*is_in_range) other = lane;
  return members >> other & 1 ? source(&lanes[other], 0) : POISON;
}

static uint64_t gather(const Thread *lanes, int lane, uint32_t members) {
  const Instruction *in = lanes[lane].at;
  uint64_t own = source(&lanes[lane], 0), total = own;
  uint32_t ballot = 0;
  EACH_LANE(other, members) {
    uint64_t value = source(&lanes[other], 0);
    if (in->opcode == OP_vote) ballot |= (uint32_t)truth(&lanes[other], value) << other;
    if (in->opcode == OP_match) ballot |= (uint32_t)!extend(value ^ own, in->type) << other;
    if (in->opcode == OP_redux && (int)other != lane) total = combine(in, total, value);
  }
  if (in->opcode == OP_redux) return total;
  if (in->opcode == OP_match || HAS(in, ballot)) return ballot;
  return HAS(in, any) ? ballot != 0 : ballot == members || (HAS(in, uni) && !ballot);
}

// Completes the operation that `t` waits at, if all whom it names wait at one like it.
static void release_lanes(Thread *t) {
  Warp *warp = &t->block->warps[t->index / 32];
  Thread *lanes = t - t->index % 32;
  uint32_t members = members_of(t) & warp->present;
  if (members & ~warp->waiting) return;
  EACH_LANE(lane, members) {
    const Instruction *in = lanes[lane].at;
    if (members_of(&lanes[lane]) != members_of(t) || in->opcode != t->at->opcode ||
        in->flags != t->at->flags || in->combiner != t->at->combiner)
      return;
  }
  uint64_t results[32];
  bool is_in_range[32];
  Opcode opcode = t->at->opcode;
  if (opcode != OP_bar)
    EACH_LANE(lane, members)
      results[lane] = opcode == OP_shfl ? shuffle(lanes, lane, members, &is_in_range[lane])
                                        : gather(lanes, lane, members);
  warp->waiting &= ~members;
  record_meeting(lanes, members_of(t) & warp->launched,
                 opcode == OP_bar ? WARP_BARRIER : ANY_MEETING);
  EACH_LANE(lane, members) {
    Thread *member = &lanes[lane];
    if (opcode != OP_bar) member->r[member->at->operands[0]] = results[lane];
    if (opcode == OP_shfl && member->at->first_count == 2)
      member->r[member->at->operands[1]] = is_in_range[lane];
    wake(member);
  }
}

void arrive(Thread *t) {
  if (t->at->opcode == OP_barrier || (t->at->opcode == OP_bar && !HAS(t->at, warp)))
    return arrive_at_barrier(t);
  uint32_t own = 1u << t->index % 32;
  if (!(members_of(t) & own))
    fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "the member mask %#x leaves out the lane itself",
          members_of(t));
  t->state = AT_WARP_OPERATION;
  t->block->warps[t->index / 32].waiting |= own;
  release_lanes(t);
}

void leave(Thread *t) {
  Warp *warp = &t->block->warps[t->index / 32];
  t->state = EXITED;
  t->block->running--;
  warp->present &= ~(1u << t->index % 32);
  EACH_LANE(lane, warp->waiting)
    if (warp->waiting >> lane & 1) release_lanes(t - t->index % 32 + lane);
  release_barrier(t->block);
}
