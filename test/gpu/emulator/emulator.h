// What the driver, the PTX machine and the sparse libraries share.
#pragma once
#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(n, unit) (((n) + (unit) - 1) / (unit) * (unit))
#define PRINTF(n) __attribute__((format(printf, n, n + 1)))

#define LIST(type) struct { type *at; size_t count, room; }
#define RESERVE(list, n) \
  ((list).room < (n) && \
   ((list).at = realloc((list).at, ((list).room = 2 * (n)) * sizeof *(list).at)))
#define APPEND(list, ...) \
  ((void)RESERVE(list, (list).count + 1), (list).at[(list).count++] = (__VA_ARGS__))
#define EACH(item, list) \
  for (__typeof__((list).at) item = (list).at; item < (list).at + (list).count; item++)

// A NaN in every float type, and far out of bounds as an index.
#define POISON 0x7FF57FF57FF57FF5ull
void poison(void *bytes, size_t size);

// Addresses at which the host has nothing, so that touching one is a segmentation fault.
#define SHARED_WINDOW (0x10ull << 40)
#define LOCAL_WINDOW (0x11ull << 40)
#define DEVICE_MEMORY (0x20ull << 40)

// control.c

enum { MAX_DEVICES = 4 };
typedef struct {
  uint64_t devices, memory, capability, driver, pools, seed, branches, races;
} Settings;
extern Settings settings;

typedef enum {
  ALLOCATION, REGISTRATION, STREAM, EVENT, DESCRIPTOR,
  HANDLE, POOL, MODULE, CONTEXT, FUNCTION, KINDS
} Kind;
extern int64_t live[KINDS];
extern bool is_test_over;  // So its pageable memory may be gone.

// The start of all that a handle points to. It is never freed, so a stale handle is known as one.
typedef struct {
  uint64_t tag;
  int device;
} Object;
void *create(Kind kind, size_t size);
bool is_live(const void *object, Kind kind);
bool destroy(void *object, Kind kind);

PRINTF(1) void note(const char *format, ...);
PRINTF(2) int refuse(int status, const char *format, ...);
int misuse(int status, const char *what);
int begin_call(const char *function);  // The status that a test has asked for, if any.
void emulator_configure(const char *text);
const char *emulator_journal(void);
void emulator_clear_journal(void);
int64_t emulator_live(Kind kind);
CUresult emulator_finish(void);
void emulator_reset(void);
int lock(void);
void unlock(int *);

#define LOCKED __attribute__((cleanup(unlock))) int locked = lock()
#define TRY(call) \
  do { int status_ = (call); if (status_) return status_; } while (0)
#define REQUIRE(condition, status) \
  do { if (!(condition)) return refuse(status, "this does not hold: %s", #condition); } while (0)
#define VALID(condition) REQUIRE(condition, CUDA_ERROR_INVALID_VALUE)

// driver/devices.c

// A call that releases something does so after a fault too, so that leaks can still be counted.
typedef enum { NEEDS_INIT, NEEDS_CONTEXT, NEEDS_HEALTH } Needs;
CUresult check_state(Needs needs);
#define DRIVER_CALL(needs) LOCKED; TRY(begin_call(__func__)); TRY(check_state(needs))

extern CUresult sticky_error;
int current_device(void);  // -1 without a context.
CUcontext context_of(int device);
int device_attribute(CUdevice_attribute attribute);

// driver/memory.c

typedef enum { PLAIN, POOLED, MANAGED, PINNED, REGISTERED, VARIABLE } Origin;
typedef struct { struct Cell *cells[4]; } Shadow;  // Who has touched each element, by its size.
typedef struct {
  uint64_t address, size;
  uint8_t *bytes;
  Origin origin;
  int device;
  bool is_pending;  // Its stream has not reached the allocation.
  bool is_freed;    // Its stream has not reached the release.
  bool is_read_only;
  Shadow shadow;
} Region;
Region *region_at(uint64_t address);
Region *add_device_region(Origin origin, uint64_t size);
void remove_region(uint64_t address);
uint64_t free_memory(void);
// NULL if the device may not touch these bytes. `hint` speeds up the next search.
Region *reachable_region(int device, uint64_t address, uint64_t size, bool writes, unsigned *hint);
uint8_t *device_bytes(uint64_t address, uint64_t size, bool writes);  // The same, on any device.
const char *describe_address(uint64_t address);

// driver/streams.c

typedef CUresult Action(void *payload, int device);
CUresult resolve_stream(CUstream *stream);  // Checks it, and replaces a default stream's alias.
// Takes over `payload`, which is from malloc. An action that fails sets `sticky_error`.
void enqueue(CUstream stream, Action *action, void *payload);
// The same, for what is done even after a fault.
void enqueue_bookkeeping(CUstream stream, Action *action, void *payload);
CUresult finish_stream(CUstream stream);
CUresult finish_device(int device);
// A real driver has done a copy to pageable memory when its call returns, so a caller may free that
// memory once anything fails. Here such copies wait until then.
void note_pageable_copy(CUstream stream);
void finish_pageable_copies(void);
void *duplicate(const void *bytes, size_t size);
#define BOXED(type, ...) duplicate(&(type){__VA_ARGS__}, sizeof(type))
