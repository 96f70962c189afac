// Copies and fills.
#include "../emulator.h"

typedef enum { HOST, DEVICE, EITHER } Side;

// One end of a copy. Pageable memory is the host's, and unknown to the driver.
typedef struct { uint64_t address; bool is_pageable, is_on_device; } End;
typedef struct { End to, from; size_t size; uint8_t staged[]; } Copy;
typedef struct { End to; size_t count, width; uint32_t value; } Fill;

static CUresult classify(End *end, uint64_t address, size_t size, Side side) {
  Region *r = region_at(address);
  bool fits = r ? size <= r->size - (address - r->address)
                : address && side != DEVICE && address >> 44 != DEVICE_MEMORY >> 44;
  if (!fits || (r && side == HOST && r->address != (uint64_t)r->bytes))
    return refuse(CUDA_ERROR_INVALID_VALUE, "%zu bytes at %#lx are out of reach (%s)", size,
                  address, describe_address(address));
  *end = (End){address, !r, r && r->origin != PINNED && r->origin != REGISTERED};
  return CUDA_SUCCESS;
}

static uint8_t *bytes_of(End end, size_t size, bool writes) {
  if (end.is_pageable) return (uint8_t *)end.address;
  uint8_t *bytes = device_bytes(end.address, size, writes);
  if (!bytes)
    refuse(0, "a queued copy or fill cannot reach %#lx (%s)", end.address,
           describe_address(end.address));
  return bytes;
}

static CUresult run_copy(void *payload, int) {
  Copy *copy = payload;
  uint8_t *to = bytes_of(copy->to, copy->size, true);
  uint8_t *from = copy->from.is_pageable ? copy->staged : bytes_of(copy->from, copy->size, false);
  if (!to || !from) return CUDA_ERROR_ILLEGAL_ADDRESS;
  if (!(is_test_over && copy->to.is_pageable)) memcpy(to, from, copy->size);
  return CUDA_SUCCESS;
}

// Pageable memory is read at once, but a copy to the device may be under way when even a
// synchronous call returns.
static CUresult copy(uint64_t to, Side to_side, uint64_t from, Side from_side, size_t size,
                     CUstream stream, bool is_async) {
  TRY(resolve_stream(&stream));
  if (!size) return CUDA_SUCCESS;
  Copy c = {.size = size};
  TRY(classify(&c.to, to, size, to_side));
  TRY(classify(&c.from, from, size, from_side));
  if (MAX(to, from) - MIN(to, from) < size)
    return refuse(CUDA_ERROR_INVALID_VALUE, "the two ends of the copy overlap");
  note("copy %s_to_%s %zu", c.from.is_on_device ? "device" : "host",
       c.to.is_on_device ? "device" : "host", size);
  Copy *queued = malloc(sizeof c + (c.from.is_pageable ? size : 0));
  *queued = c;
  if (c.from.is_pageable) memcpy(queued->staged, (void *)from, size);
  if (!is_async && c.from.is_pageable) finish_stream(stream);
  enqueue(stream, run_copy, queued);
  if (c.to.is_pageable) note_pageable_copy(stream);
  bool waits = !c.to.is_on_device || (!c.from.is_on_device && !c.from.is_pageable);
  return !is_async && waits ? finish_stream(stream) : sticky_error;
}

#define COPIES(name, async_name, To, to_side, From, from_side) \
  CUresult name(To to, From from, size_t size) { \
    DRIVER_CALL(NEEDS_HEALTH); \
    return copy((uint64_t)to, to_side, (uint64_t)from, from_side, size, NULL, false); \
  } \
  CUresult async_name(To to, From from, size_t size, CUstream stream) { \
    DRIVER_CALL(NEEDS_HEALTH); \
    return copy((uint64_t)to, to_side, (uint64_t)from, from_side, size, stream, true); \
  }
COPIES(cuMemcpy, cuMemcpyAsync, CUdeviceptr, EITHER, CUdeviceptr, EITHER)
COPIES(cuMemcpyHtoD, cuMemcpyHtoDAsync, CUdeviceptr, DEVICE, const void *, HOST)
COPIES(cuMemcpyDtoH, cuMemcpyDtoHAsync, void *, HOST, CUdeviceptr, DEVICE)
COPIES(cuMemcpyDtoD, cuMemcpyDtoDAsync, CUdeviceptr, DEVICE, CUdeviceptr, DEVICE)

static CUresult run_fill(void *payload, int) {
  Fill *fill = payload;
  uint8_t *to = bytes_of(fill->to, fill->count * fill->width, true);
  if (!to) return CUDA_ERROR_ILLEGAL_ADDRESS;
  for (size_t i = 0; i < fill->count * fill->width; i++)
    to[i] = fill->value >> 8 * (i & (fill->width - 1));
  return CUDA_SUCCESS;
}

static CUresult fill(uint64_t to, uint32_t value, size_t width, size_t count, CUstream stream) {
  TRY(resolve_stream(&stream));
  if (!count) return CUDA_SUCCESS;
  VALID(to % width == 0 && count <= SIZE_MAX / width);
  End end;
  TRY(classify(&end, to, count * width, DEVICE));
  enqueue(stream, run_fill, BOXED(Fill, end, count, width, value));
  return CUDA_SUCCESS;
}

#define FILLS(name, async_name, Value) \
  CUresult name(CUdeviceptr to, Value value, size_t count) { \
    DRIVER_CALL(NEEDS_HEALTH); \
    return fill(to, value, sizeof value, count, NULL); \
  } \
  CUresult async_name(CUdeviceptr to, Value value, size_t count, CUstream stream) { \
    DRIVER_CALL(NEEDS_HEALTH); \
    return fill(to, value, sizeof value, count, stream); \
  }
FILLS(cuMemsetD8, cuMemsetD8Async, unsigned char)
FILLS(cuMemsetD16, cuMemsetD16Async, unsigned short)
FILLS(cuMemsetD32, cuMemsetD32Async, unsigned)
