// The memory that a device can reach. No device address is used twice, and wide gaps lie between
// allocations, so an access after a free or out of bounds always hits nothing.
#include "../emulator.h"
#include <unistd.h>

static LIST(Region) regions;  // By address.
static uint64_t next_address = DEVICE_MEMORY, used_bytes;

static size_t count_up_to(uint64_t address) {
  size_t low = 0, high = regions.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (regions.at[middle].address <= address) low = middle + 1;
    else high = middle;
  }
  return low;
}

static bool holds(const Region *r, uint64_t address) { return address - r->address < r->size; }
static bool is_host(const Region *r) { return r->origin == PINNED || r->origin == REGISTERED; }

Region *region_at(uint64_t address) {
  size_t i = count_up_to(address);
  return i && holds(&regions.at[i - 1], address) ? &regions.at[i - 1] : NULL;
}

Region *reachable_region(int device, uint64_t address, uint64_t size, bool writes, unsigned *hint) {
  Region *r = regions.at + *hint;
  if (*hint >= regions.count || !holds(r, address)) {
    if (!(r = region_at(address))) return NULL;
    *hint = r - regions.at;
  }
  uint64_t offset = address - r->address;
  if (size > r->size - offset || r->is_pending || (writes && r->is_read_only)) return NULL;
  return r->device == device || is_host(r) || r->origin == MANAGED ? r : NULL;
}

uint8_t *device_bytes(uint64_t address, uint64_t size, bool writes) {
  Region *r = region_at(address);
  if (!r || !reachable_region(r->device, address, size, writes, &(unsigned){0})) return NULL;
  return r->bytes + (address - r->address);
}

const char *describe_address(uint64_t address) {
  static char text[160];
  size_t i = count_up_to(address + 4096);
  Region *r = region_at(address) ?: i ? &regions.at[i - 1] : NULL;
  if (!r || address + 4096 - r->address > r->size + 65536)
    return address - DEVICE_MEMORY < next_address - DEVICE_MEMORY
               ? "device memory that is freed or was never allocated"
               : "no device memory";
  snprintf(text, sizeof text, "offset %ld of %lu %sbytes on device %d%s", address - r->address,
           r->size, r->is_read_only ? "read-only " : "", r->device,
           r->is_pending ? ", whose allocation is not ordered before this" : "");
  return text;
}

static Region *add_region(Origin origin, uint64_t address, uint64_t size, void *bytes) {
  size_t i = count_up_to(address);
  APPEND(regions, (Region){0});
  memmove(regions.at + i + 1, regions.at + i, (regions.count - 1 - i) * sizeof(Region));
  regions.at[i] = (Region){address, size, bytes, origin, .device = current_device()};
  if (origin != VARIABLE) live[origin == REGISTERED ? REGISTRATION : ALLOCATION]++;
  if (origin == PLAIN || origin == POOLED) used_bytes += size;
  return &regions.at[i];
}

static void stop_counting(Region *r) {
  if (r->is_freed) return;
  r->is_freed = true;
  if (r->origin != VARIABLE) live[r->origin == REGISTERED ? REGISTRATION : ALLOCATION]--;
  if (r->origin == PLAIN || r->origin == POOLED) used_bytes -= r->size;
}

void remove_region(uint64_t address) {
  Region *r = region_at(address);
  stop_counting(r);
  if (r->origin != REGISTERED) free(r->bytes);
  memmove(r, r + 1, (regions.at + --regions.count - r) * sizeof *r);
}

Region *add_device_region(Origin origin, uint64_t size) {
  void *bytes = aligned_alloc(256, ROUND_UP(size, 256));
  if (!bytes) return NULL;
  poison(bytes, size);
  if (origin == MANAGED || origin == PINNED)
    return add_region(origin, (uint64_t)bytes, size, bytes);
  next_address += 1 << 20;
  uint64_t address = next_address + 256;  // No more aligned than is promised.
  next_address += ROUND_UP(size, 1 << 20);
  return add_region(origin, address, size, bytes);
}

uint64_t free_memory(void) { return settings.memory - MIN(used_bytes, settings.memory); }

static CUresult allocate(CUdeviceptr *address, Origin origin, size_t size) {
  VALID(size > 0);
  bool fits = size <= (origin == PINNED ? 1ull << 32 : free_memory());
  Region *r = fits ? add_device_region(origin, size) : NULL;
  if (!r) return finish_pageable_copies(), CUDA_ERROR_OUT_OF_MEMORY;
  *address = r->address;
  note("allocate %zu", size);
  return CUDA_SUCCESS;
}

#define ONE_OF(origin) (1 << (origin))

static CUresult check_release(uint64_t address, int origins) {
  Region *r = region_at(address);
  if (r && r->address == address && !r->is_freed && origins & ONE_OF(r->origin))
    return CUDA_SUCCESS;
  return misuse(CUDA_ERROR_INVALID_VALUE, "this is freed already, or is not its to free");
}

CUresult cuMemGetInfo(size_t *available, size_t *total) {
  DRIVER_CALL(NEEDS_HEALTH);
  *available = free_memory();
  *total = settings.memory;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  DRIVER_CALL(NEEDS_HEALTH);
  return allocate(address, PLAIN, size);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
  DRIVER_CALL(NEEDS_HEALTH);
  VALID(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
  return allocate(address, MANAGED, size);
}

// It waits for the device, unless the memory is from a pool.
CUresult cuMemFree(CUdeviceptr address) {
  DRIVER_CALL(NEEDS_CONTEXT);
  if (!address) return sticky_error;
  TRY(check_release(address, ONE_OF(PLAIN) | ONE_OF(POOLED) | ONE_OF(MANAGED)));
  if (region_at(address)->origin != POOLED) finish_device(region_at(address)->device);
  remove_region(address);
  return sticky_error;
}

// Pools

struct CUmemPoolHandle_st {
  Object object;
  cuuint64_t release_threshold;
};
static CUmemoryPool default_pools[MAX_DEVICES];

#define POOL_CALL(pool) DRIVER_CALL(NEEDS_INIT); VALID(is_live(pool, POOL))

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device) {
  DRIVER_CALL(NEEDS_INIT);
  REQUIRE((uint64_t)device < settings.devices, CUDA_ERROR_INVALID_DEVICE);
  REQUIRE(settings.pools, CUDA_ERROR_NOT_SUPPORTED);
  if (!default_pools[device]) default_pools[device] = create(POOL, sizeof **pool);
  (*pool = default_pools[device])->object.device = device;
  return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  DRIVER_CALL(NEEDS_INIT);
  REQUIRE(settings.pools, CUDA_ERROR_NOT_SUPPORTED);
  VALID(properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
  VALID(properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
  VALID((uint64_t)properties->location.id < settings.devices);
  (*pool = create(POOL, sizeof **pool))->object.device = properties->location.id;
  return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  POOL_CALL(pool);
  VALID(pool != default_pools[pool->object.device]);
  destroy(pool, POOL);
  return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  POOL_CALL(pool);
  VALID(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  pool->release_threshold = *(cuuint64_t *)value;
  return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  POOL_CALL(pool);
  VALID(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  *(cuuint64_t *)value = pool->release_threshold;
  return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t) {
  POOL_CALL(pool);
  return CUDA_SUCCESS;
}

static CUresult reach_allocation(void *address, int) {
  Region *r = region_at(*(uint64_t *)address);
  if (!r) return misuse(CUDA_ERROR_ILLEGAL_ADDRESS, "a free is not ordered after its allocation");
  r->is_pending = false;
  return CUDA_SUCCESS;
}

static CUresult reach_release(void *address, int) {
  remove_region(*(uint64_t *)address);
  return CUDA_SUCCESS;
}

static CUresult allocate_in_order(CUdeviceptr *address, size_t size, CUstream stream) {
  REQUIRE(settings.pools, CUDA_ERROR_NOT_SUPPORTED);
  TRY(resolve_stream(&stream));
  TRY(allocate(address, POOLED, size));
  region_at(*address)->is_pending = true;
  enqueue_bookkeeping(stream, reach_allocation, BOXED(uint64_t, *address));
  return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
  DRIVER_CALL(NEEDS_HEALTH);
  return allocate_in_order(address, size, stream);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
  DRIVER_CALL(NEEDS_HEALTH);
  VALID(is_live(pool, POOL) && pool->object.device == current_device());
  return allocate_in_order(address, size, stream);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  DRIVER_CALL(NEEDS_CONTEXT);
  REQUIRE(settings.pools, CUDA_ERROR_NOT_SUPPORTED);
  TRY(resolve_stream(&stream));
  if (!address) return sticky_error;
  TRY(check_release(address, ONE_OF(PLAIN) | ONE_OF(POOLED)));
  stop_counting(region_at(address));
  enqueue_bookkeeping(stream, reach_release, BOXED(uint64_t, address));
  return sticky_error;
}

// Host memory

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
  DRIVER_CALL(NEEDS_HEALTH);
  VALID(flags < 8);
  return allocate((CUdeviceptr *)pointer, PINNED, size);
}

CUresult cuMemAllocHost(void **pointer, size_t size) {
  DRIVER_CALL(NEEDS_HEALTH);
  return allocate((CUdeviceptr *)pointer, PINNED, size);
}

CUresult cuMemFreeHost(void *pointer) {
  DRIVER_CALL(NEEDS_CONTEXT);
  TRY(check_release((uint64_t)pointer, ONE_OF(PINNED)));
  finish_device(current_device());
  remove_region((uint64_t)pointer);
  return sticky_error;
}

// The kernel says so, where trying it here would be a segmentation fault.
static bool is_writable(void *pointer) {
  int ends[2];
  if (pipe(ends)) return true;
  bool is_rewritten = write(ends[1], pointer, 1) == 1 && read(ends[0], pointer, 1) == 1;
  close(ends[0]), close(ends[1]);
  return is_rewritten;
}

CUresult cuMemHostRegister(void *pointer, size_t size, unsigned flags) {
  DRIVER_CALL(NEEDS_HEALTH);
  uint64_t address = (uint64_t)pointer;
  VALID(pointer && size > 0 && flags < 16);
  VALID(address - DEVICE_MEMORY >= next_address - DEVICE_MEMORY);
  Region *known = region_at(address);
  if (known && known->origin != REGISTERED) return CUDA_ERROR_INVALID_VALUE;
  if (known || count_up_to(address + size - 1) != count_up_to(address))
    return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  bool is_read_only = flags & CU_MEMHOSTREGISTER_READ_ONLY;
  if (!is_read_only && !is_writable(pointer)) return CUDA_ERROR_INVALID_VALUE;
  add_region(REGISTERED, address, size, pointer)->is_read_only = is_read_only;
  return CUDA_SUCCESS;
}

// It does not wait: work that still needs the memory faults.
CUresult cuMemHostUnregister(void *pointer) {
  DRIVER_CALL(NEEDS_CONTEXT);
  if (check_release((uint64_t)pointer, ONE_OF(REGISTERED)))
    return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
  remove_region((uint64_t)pointer);
  return sticky_error;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *pointer, unsigned flags) {
  DRIVER_CALL(NEEDS_HEALTH);
  Region *r = region_at((uint64_t)pointer);
  if (flags || !r || !is_host(r)) return CUDA_ERROR_INVALID_VALUE;
  *address = (CUdeviceptr)pointer;
  return CUDA_SUCCESS;
}

// Questions about pointers

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
  DRIVER_CALL(NEEDS_HEALTH);
  Region *r = region_at(address);
  if (!r) return CUDA_ERROR_NOT_FOUND;
  if (base) *base = r->address;
  if (size) *size = r->size;
  return CUDA_SUCCESS;
}

static CUresult pointer_attribute(void *value, CUpointer_attribute attribute, uint64_t address) {
  Region *known = region_at(address), r = known ? *known : (Region){.device = CU_DEVICE_INVALID};
#define ANSWER(name, type, answer) \
  case CU_POINTER_ATTRIBUTE_##name: *(type *)value = (answer); return CUDA_SUCCESS
  switch (attribute) {
    ANSWER(CONTEXT, CUcontext, r.origin == POOLED ? NULL : context_of(r.device));
    ANSWER(MEMORY_TYPE, unsigned,
           !known ? 0 : is_host(&r) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    ANSWER(DEVICE_POINTER, uint64_t, known ? address : 0);
    ANSWER(HOST_POINTER, uint64_t, r.address == (uint64_t)r.bytes ? address : 0);
    ANSWER(IS_MANAGED, unsigned, r.origin == MANAGED);
    ANSWER(DEVICE_ORDINAL, int, r.device);
    ANSWER(RANGE_START_ADDR, uint64_t, r.address);
    ANSWER(RANGE_SIZE, size_t, r.size);
  default: return refuse(CUDA_ERROR_INVALID_VALUE, "attribute %d is not emulated", attribute);
  }
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
  DRIVER_CALL(NEEDS_INIT);
  if (!region_at(address)) return CUDA_ERROR_INVALID_VALUE;
  return pointer_attribute(value, attribute, address);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address) {
  DRIVER_CALL(NEEDS_INIT);
  for (unsigned i = 0; i < count; i++) TRY(pointer_attribute(values[i], attributes[i], address));
  return CUDA_SUCCESS;
}
