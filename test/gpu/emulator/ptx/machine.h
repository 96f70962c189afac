// The state of a launch.
#pragma once
#include "ptx.h"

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
} Thread;

typedef struct { uint32_t present, waiting; } Warp;  // As masks of lanes.

struct Block {
  Thread *threads;
  unsigned size, running, at_barrier;  // A thread that waits is still running.
  Warp warps[32];
  uint8_t **shared;  // Each variable, once it is touched.
};

typedef struct {
  const Launch *launch;
  int device;
  Thread *thread;
  uint64_t branches_left;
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
uint8_t *locate(Thread *thread, Space space, uint64_t address, unsigned size, bool writes,
                unsigned *hint);
void update_atomically(Thread *thread, Instruction *in);
Space space_of(uint64_t address);
uint64_t window_of(Space space);

// collectives.c
void arrive(Thread *thread);
void leave(Thread *thread);

// builtins.c
void call_builtin(Thread *thread, const Instruction *call);
