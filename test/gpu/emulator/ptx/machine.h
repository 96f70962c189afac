// The state of a launch.
#pragma once
#include "ptx.h"

#define EACH_LANE(lane, mask) \
  for (uint32_t rest_ = (mask), lane; rest_ && (lane = __builtin_ctz(rest_), 1); rest_ &= rest_ - 1)

typedef enum { ANY_MEETING, WARP_BARRIER } Meeting;  // Of lanes, in an operation of their warp.
typedef enum { RUNNING, AT_BARRIER, AT_WARP_OPERATION, EXITED } State;
typedef struct Block Block;

typedef struct {
  State state;
  unsigned index;  // In its block.
  Block *block;
  Function *function;
  Instruction *at;  // The next one, or the one that it waits at.
  uint64_t *r;      // The registers of the innermost call.
  LIST(uint64_t) registers;
  LIST(uint8_t) locals;
  uint32_t last_met[2][32];  // Its last meeting of each kind with each lane, in a part of the warp.
} Thread;

typedef struct {
  uint32_t launched, present, waiting;  // Masks of lanes.
  uint32_t meetings, all_met[2];
} Warp;

typedef struct { uint8_t *bytes; Shadow shadow; } SharedVariable;

struct Block {
  Thread *threads;
  unsigned size, running, at_barrier;  // A thread that waits is still running.
  uint32_t serial, barriers;
  Warp warps[32];
  SharedVariable *shared;  // Each is allocated once it is touched.
};

typedef struct {
  const Launch *launch;
  int device;
  Thread *thread;
  uint64_t branches_left;
  uint32_t blocks_started;
  bool finds_races;
} Machine;
extern Machine machine;

// grid.c
PRINTF(2) _Noreturn void fault(CUresult status, const char *format, ...);
void wake(Thread *thread);  // Past the instruction that it waits at.

// execute.c
void enter_function(Thread *thread, Function *function);
void run_thread(Thread *thread, unsigned accesses);
uint64_t combine(const Instruction *in, uint64_t a, uint64_t b);

// access.c
typedef struct { uint8_t *bytes; Space space; Shadow *shadow; uint64_t offset, extent; } Place;
Place locate(Thread *thread, Space space, uint64_t address, unsigned size, bool writes);
void load(Thread *thread, const Instruction *in);
void store(Thread *thread, const Instruction *in);
void update_atomically(Thread *thread, const Instruction *in);
Space space_of(uint64_t address);
uint64_t window_of(Space space);

// races.c
typedef enum { READS, WRITES, REWRITES } Effect;  // The last stores what was there.
void check_access(const Thread *thread, Place place, unsigned size, Effect effect);
void record_meeting(Thread *lanes, uint32_t members, Meeting kind);
void forget_accesses(Shadow *shadow);
void forget_global_accesses(void);

// collectives.c
void arrive(Thread *thread);
void leave(Thread *thread);

// builtins.c
void call_builtin(Thread *thread, const Instruction *call);
