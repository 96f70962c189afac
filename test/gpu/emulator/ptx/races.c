// Finds two threads that touch one element with nothing to order them, whichever comes first in
// this run. What it lets pass:
// - a store that changes nothing, as when all lanes store one value;
// - a plain load beside atomic updates, which is how a compare-and-swap loop starts;
// - accesses of different sizes;
// - all that follows a fence, an acquire or a release, whose ordering it does not trace.
#include "machine.h"

typedef struct {
  uint32_t block, barriers, meetings;  // The block's serial number is 0 for no access.
  uint16_t thread;
  bool is_atomic;
} Access;

struct Cell { Access write, reads[2]; };

static LIST(Shadow *) shadows_in_use;

static bool is_same_thread(Access a, const Thread *t) {
  return a.block == t->block->serial && a.thread == t->index;
}

// A shuffle orders no memory, but a load that came before it is over.
static bool is_before(Access a, const Thread *t, Meeting needed) {
  const Block *block = t->block;
  if (!a.block || is_same_thread(a, t)) return true;
  if (a.block != block->serial) return false;
  if (a.barriers < block->barriers) return true;
  const Warp *warp = &block->warps[t->index / 32];
  return a.thread / 32 == t->index / 32 &&
         a.meetings < MAX(warp->all_met[needed], t->last_met[needed][a.thread % 32]);
}

void record_meeting(Thread *lanes, uint32_t members, Meeting kind) {
  Warp *warp = &lanes->block->warps[lanes->index / 32];
  warp->meetings++;
  for (Meeting k = 0; k <= kind; k++) {
    if (members == warp->launched) warp->all_met[k] = warp->meetings;
    else EACH_LANE(a, members) EACH_LANE(b, members) lanes[a].last_met[k][b] = warp->meetings;
  }
}

void forget_accesses(Shadow *shadow) {
  for (size_t i = 0; i < COUNT(shadow->cells); i++) free(shadow->cells[i]), shadow->cells[i] = NULL;
}

void forget_global_accesses(void) {
  EACH(shadow, shadows_in_use) forget_accesses(*shadow);
  shadows_in_use.count = 0;
}

static struct Cell *cell_of(Place place, unsigned size) {
  struct Cell **cells = &place.shadow->cells[__builtin_ctz(size)];
  if (!*cells) {
    *cells = calloc(place.extent / size, sizeof **cells);
    if (place.space == GLOBAL) APPEND(shadows_in_use, place.shadow);
  }
  return *cells ? *cells + place.offset / size : NULL;
}

_Noreturn static void report(const Thread *t, Place place, const char *verb, Access other,
                             const char *other_verb) {
  fault(CUDA_ERROR_LAUNCH_FAILED,
        "a race: it %s offset %lu of %lu bytes of %s memory, which thread %u of %s block %s", verb,
        place.offset, place.extent, place.space == GLOBAL ? "global" : "shared", other.thread,
        other.block == t->block->serial ? "this" : "another", other_verb);
}

// Of the earlier readers it keeps the last, and one that is unordered and far from that.
static void record_read(struct Cell *cell, Access now, const Thread *t) {
  Access last = cell->reads[0], kept = cell->reads[1];
  bool is_kept_far = kept.block != now.block || kept.thread / 32 != now.thread / 32;
  if (!is_before(last, t, ANY_MEETING) && (!is_kept_far || is_before(kept, t, ANY_MEETING)))
    cell->reads[1] = last;
  cell->reads[0] = now;
}

void check_access(const Thread *t, Place place, unsigned size, Effect effect) {
  const Instruction *in = t->at;
  if (HAS(in, acquire) || HAS(in, release) || HAS(in, acq_rel)) machine.finds_races = false;
  if (!machine.finds_races || place.space == LOCAL) return;
  struct Cell *cell = cell_of(place, size);
  if (!cell) return;
  bool is_update = in->opcode == OP_atom || in->opcode == OP_red;
  Access now = {t->block->serial, t->block->barriers, t->block->warps[t->index / 32].meetings,
                t->index, .is_atomic = is_update || HAS(in, volatile) || HAS(in, relaxed)};
  bool follows_write = is_before(cell->write, t, WARP_BARRIER);
  if (effect == READS) {
    if (HAS(in, nc) && cell->write.block)
      fault(CUDA_ERROR_LAUNCH_FAILED, "a non-coherent load of what this launch has written");
    if (!follows_write && !cell->write.is_atomic) report(t, place, "reads", cell->write, "wrote");
    return record_read(cell, now, t);
  }
  if (effect == REWRITES) {
    if (!follows_write && !now.is_atomic) cell->write = (Access){0};
    return;
  }
  if (!follows_write && !(now.is_atomic && cell->write.is_atomic))
    report(t, place, "writes", cell->write, "wrote");
  for (int i = 0; i < 2 && !now.is_atomic; i++)
    if (!is_before(cell->reads[i], t, ANY_MEETING))
      report(t, place, "writes", cell->reads[i], "read");
  cell->write = now;
}
