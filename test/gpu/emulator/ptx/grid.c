// Runs a launch. Blocks start in a shuffled order, several at a time, and their threads take turns
// at random every few accesses to memory, so code that counts on any order goes wrong.
#include "machine.h"
#include <fenv.h>
#include <setjmp.h>
#include <stdarg.h>

enum { RESIDENT_THREADS = 256 };

Machine machine;
static LIST(Thread *) runnable;
static uint64_t random_state;
static jmp_buf failure;

static uint64_t random_below(uint64_t bound) {  // SplitMix64
  uint64_t z = random_state += 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return (unsigned __int128)(z ^ z >> 31) * bound >> 64;
}

void fault(CUresult status, const char *format, ...) {
  char message[600];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  const Thread *t = machine.thread;
  const uint64_t *r = t->registers.at;
  refuse(status, "%s, line %d, block (%lu, %lu, %lu), thread (%lu, %lu, %lu): %s",
         machine.launch->kernel->name, t->at ? t->at->line : 0, r[CTAID], r[CTAID + 1],
         r[CTAID + 2], r[TID], r[TID + 1], r[TID + 2], message);
  longjmp(failure, status);
}

void wake(Thread *t) {
  t->state = RUNNING;
  t->at++;
  APPEND(runnable, t);
}

static void set_position(uint64_t *position, uint64_t *sizes, uint64_t index,
                         const uint32_t *shape) {
  for (int axis = 0; axis < 3; axis++) {
    sizes[axis] = shape[axis];
    position[axis] = index < shape[axis] ? index : index % shape[axis];
    index = index < shape[axis] ? 0 : index / shape[axis];
  }
}

static void free_shared(Block *block) {
  for (size_t i = 0; i < machine.launch->module->shared_variables.count; i++) {
    free(block->shared[i].bytes);
    block->shared[i].bytes = NULL;
    forget_accesses(&block->shared[i].shadow);
  }
}

static void start_block(Block *block, uint64_t index) {
  const Launch *launch = machine.launch;
  free_shared(block);
  block->running = block->size;
  block->serial = ++machine.blocks_started;
  for (unsigned n = 0, i = random_below(block->size); n < block->size; n++) {
    i = (i ?: block->size) - 1;
    Thread *t = machine.thread = &block->threads[i];
    t->state = RUNNING;
    t->index = i;
    t->block = block;
    t->registers.count = t->locals.count = 0;
    enter_function(t, launch->kernel);
    memcpy(t->locals.at, launch->parameters, launch->kernel->parameter_bytes);
    uint64_t *r = t->r, own = 1ull << i % 32;
    set_position(r + TID, r + NTID, i, launch->block);
    set_position(r + CTAID, r + NCTAID, index, launch->grid);
    r[LANEID] = i % 32, r[WARPID] = i / 32, r[DYNAMIC_SMEM_SIZE] = launch->shared_bytes;
    r[LANEMASK_EQ] = own, r[LANEMASK_LT] = own - 1, r[LANEMASK_LE] = 2 * own - 1;
    r[LANEMASK_GE] = ~r[LANEMASK_LT], r[LANEMASK_GT] = ~r[LANEMASK_LE];
    block->warps[i / 32].present |= own;
    block->warps[i / 32].launched |= own;
    APPEND(runnable, t);
  }
}

static uint64_t gcd(uint64_t a, uint64_t b) { return b ? gcd(b, a % b) : a; }

static void run_blocks(Block *blocks, size_t resident, uint64_t total) {
  uint64_t started = 0, index = random_below(total), stride = 1 + random_below(total);
  while (gcd(stride, total) != 1) stride++;
  for (; started < resident; started++)
    start_block(&blocks[started], index = (index + stride) % total);
  while (runnable.count) {
    // Mostly one that ran or woke lately, so that some warps get far ahead of the others.
    size_t choices = random_below(8) ? MIN(runnable.count, 16) : runnable.count;
    Thread **chosen = &runnable.at[runnable.count - 1 - random_below(choices)];
    Thread *t = machine.thread = *chosen;
    *chosen = runnable.at[--runnable.count];
    size_t others = runnable.count;
    run_thread(t, 1 << (random_below(4) ? 0 : random_below(7)));
    // One that arrived last at a barrier has been woken with the rest.
    if (t->state == RUNNING && runnable.count == others) APPEND(runnable, t);
    if (!t->block->running && started < total)
      start_block(t->block, index = (index + stride) % total), started++;
  }
  for (Block *block = blocks; block < blocks + resident; block++)
    for (Thread *t = block->threads; t < block->threads + block->size; t++)
      if (t->state == AT_WARP_OPERATION) {
        machine.thread = t;
        fault(CUDA_ERROR_LAUNCH_FAILED,
              "a deadlock: the lanes of its member mask %#x never all come",
              (uint32_t)t->r[t->at->operands[t->at->operand_count - 1]]);
      }
}

static CUresult run_or_fault(Block *blocks, size_t resident, uint64_t total) {
  CUresult status = setjmp(failure);
  if (!status) run_blocks(blocks, resident, total);
  return status;
}

CUresult run_grid(const Launch *launch, int device) {
  machine = (Machine){launch, device, .branches_left = settings.branches,
                      .finds_races = settings.races};
  random_state = settings.seed;
  runnable.count = 0;
  unsigned size = launch->block[0] * launch->block[1] * launch->block[2];
  uint64_t total = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
  size_t resident = MIN(total, MAX(2, RESIDENT_THREADS / size));
  Block *blocks = calloc(resident, sizeof *blocks);
  for (Block *block = blocks; block < blocks + resident; block++) {
    block->threads = calloc(block->size = size, sizeof(Thread));
    block->shared = calloc(launch->module->shared_variables.count, sizeof(SharedVariable));
  }
  fenv_t environment;
  fegetenv(&environment);
  fesetenv(FE_DFL_ENV);
  CUresult status = run_or_fault(blocks, resident, total);
  fesetenv(&environment);
  forget_global_accesses();
  for (Block *block = blocks; block < blocks + resident; block++) {
    for (Thread *t = block->threads; t < block->threads + size; t++)
      free(t->registers.at), free(t->locals.at);
    free_shared(block);
    free(block->shared);
    free(block->threads);
  }
  free(blocks);
  return status;
}
