// Start-up, devices, primary contexts and the names of errors.
#include "../emulator.h"
#include <dlfcn.h>
#include <unistd.h>

struct CUctx_st { int retained; };
static struct CUctx_st contexts[MAX_DEVICES];
static __thread struct { CUcontext at[64]; int count; } stack;
static pid_t initialized_in;  // The driver does not survive a fork.
CUresult sticky_error;

int current_device(void) { return stack.count ? stack.at[stack.count - 1] - contexts : -1; }
CUcontext context_of(int device) { return device < 0 ? NULL : &contexts[device]; }
static bool is_context(CUcontext c) { return c >= contexts && c < contexts + MAX_DEVICES; }

CUresult check_state(Needs needs) {
  if (initialized_in != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs == NEEDS_INIT) return CUDA_SUCCESS;
  if (!stack.count) return refuse(CUDA_ERROR_INVALID_CONTEXT, "this thread has no context");
  REQUIRE(contexts[current_device()].retained, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return needs == NEEDS_HEALTH ? sticky_error : CUDA_SUCCESS;
}

#define DEVICE_CALL(device) \
  DRIVER_CALL(NEEDS_INIT); \
  if ((uint64_t)(device) >= settings.devices) return CUDA_ERROR_INVALID_DEVICE

// Each function has one version here, the one that cuda.h names.
CUresult cuGetProcAddress(const char *symbol, void **function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult *result) {
  char versioned[128];
  snprintf(versioned, sizeof versioned, "%s_v2", symbol);
  void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  *function = dlsym(self, versioned) ?: dlsym(self, symbol);
  if (result)
    *result = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  LOCKED;
  TRY(begin_call(__func__));
  VALID(flags == 0);
  if (!settings.devices) return CUDA_ERROR_NO_DEVICE;
  if (!initialized_in) initialized_in = getpid();
  return check_state(NEEDS_INIT);
}

CUresult cuDriverGetVersion(int *version) {
  *version = settings.driver;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  DRIVER_CALL(NEEDS_INIT);
  *count = settings.devices;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  DEVICE_CALL(ordinal);
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  DEVICE_CALL(device);
  snprintf(name, size, "Emulated GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  DEVICE_CALL(device);
  *bytes = settings.memory;
  return CUDA_SUCCESS;
}

// Those of an H100, or -1.
int device_attribute(CUdevice_attribute attribute) {
#define IS(name) case CU_DEVICE_ATTRIBUTE_##name
  switch (attribute) {
  IS(COMPUTE_CAPABILITY_MAJOR): return settings.capability / 10;
  IS(COMPUTE_CAPABILITY_MINOR): return settings.capability % 10;
  IS(MEMORY_POOLS_SUPPORTED): return settings.pools;
  IS(MAX_THREADS_PER_BLOCK): IS(MAX_BLOCK_DIM_X): IS(MAX_BLOCK_DIM_Y): return 1024;
  IS(MAX_BLOCK_DIM_Z): return 64;
  IS(MAX_GRID_DIM_X): return INT32_MAX;
  IS(MAX_GRID_DIM_Y): IS(MAX_GRID_DIM_Z): return 65535;
  IS(MAX_SHARED_MEMORY_PER_BLOCK): return 48 << 10;
  IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN): return 227 << 10;
  IS(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR): return 228 << 10;
  IS(MAX_REGISTERS_PER_BLOCK): IS(MAX_REGISTERS_PER_MULTIPROCESSOR): return 65536;
  IS(TOTAL_CONSTANT_MEMORY): return 65536;
  IS(WARP_SIZE): IS(MAX_BLOCKS_PER_MULTIPROCESSOR): return 32;
  IS(MULTIPROCESSOR_COUNT): return 132;
  IS(MAX_THREADS_PER_MULTIPROCESSOR): return 2048;
  IS(L2_CACHE_SIZE): return 50 << 20;
  IS(CLOCK_RATE): return 1980000;
  IS(MEMORY_CLOCK_RATE): return 2619000;
  IS(GLOBAL_MEMORY_BUS_WIDTH): return 5120;
  IS(UNIFIED_ADDRESSING): IS(CAN_MAP_HOST_MEMORY): IS(MANAGED_MEMORY): IS(CONCURRENT_KERNELS):
  IS(CONCURRENT_MANAGED_ACCESS): IS(HOST_REGISTER_SUPPORTED):
  IS(READ_ONLY_HOST_REGISTER_SUPPORTED): IS(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM): return 1;
  IS(INTEGRATED): IS(PAGEABLE_MEMORY_ACCESS): IS(KERNEL_EXEC_TIMEOUT): IS(COMPUTE_MODE): return 0;
  default: return -1;
  }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  DEVICE_CALL(device);
  if ((*value = device_attribute(attribute)) >= 0) return CUDA_SUCCESS;
  return refuse(CUDA_ERROR_INVALID_VALUE, "attribute %d is not emulated", attribute);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  DEVICE_CALL(device);
  (*context = &contexts[device])->retained++;
  live[CONTEXT]++;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  DRIVER_CALL(NEEDS_INIT);
  if ((unsigned)device >= MAX_DEVICES || !contexts[device].retained)
    return misuse(CUDA_ERROR_INVALID_CONTEXT, "it is not retained");
  contexts[device].retained--;
  live[CONTEXT]--;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  DRIVER_CALL(NEEDS_INIT);
  REQUIRE(is_context(context), CUDA_ERROR_INVALID_CONTEXT);
  if (stack.count == COUNT(stack.at))
    return misuse(CUDA_ERROR_INVALID_VALUE, "contexts are pushed and never popped");
  stack.at[stack.count++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  DRIVER_CALL(NEEDS_INIT);
  if (!stack.count) return misuse(CUDA_ERROR_INVALID_CONTEXT, "this thread has no context");
  stack.count--;
  if (context) *context = stack.at[stack.count];
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  DRIVER_CALL(NEEDS_INIT);
  REQUIRE(!context || is_context(context), CUDA_ERROR_INVALID_CONTEXT);
  if (stack.count) stack.count--;
  if (context) stack.at[stack.count++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  DRIVER_CALL(NEEDS_INIT);
  *context = context_of(current_device());
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  DRIVER_CALL(NEEDS_INIT);
  return (*device = current_device()) < 0 ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
  DRIVER_CALL(NEEDS_CONTEXT);
  return finish_device(current_device());
}

#define ERROR(name, text) {CUDA_ERROR_##name, "CUDA_ERROR_" #name, text}
static const struct { CUresult status; const char *name, *text; } ERRORS[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    ERROR(INVALID_VALUE, "invalid argument"),
    ERROR(OUT_OF_MEMORY, "out of memory"),
    ERROR(NOT_INITIALIZED, "initialization error"),
    ERROR(DEINITIALIZED, "driver shutting down"),
    ERROR(STUB_LIBRARY, "CUDA driver is a stub library"),
    ERROR(NO_DEVICE, "no CUDA-capable device is detected"),
    ERROR(INVALID_DEVICE, "invalid device ordinal"),
    ERROR(INVALID_IMAGE, "device kernel image is invalid"),
    ERROR(INVALID_CONTEXT, "invalid device context"),
    ERROR(NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device"),
    ERROR(INVALID_PTX, "a PTX JIT compilation failed"),
    ERROR(UNSUPPORTED_PTX_VERSION, "the provided PTX was compiled with an unsupported toolchain."),
    ERROR(INVALID_HANDLE, "invalid resource handle"),
    ERROR(NOT_FOUND, "named symbol not found"),
    ERROR(NOT_READY, "device not ready"),
    ERROR(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    ERROR(LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    ERROR(LAUNCH_TIMEOUT, "the launch timed out and was terminated"),
    ERROR(CONTEXT_IS_DESTROYED, "context is destroyed"),
    ERROR(ASSERT, "device-side assert triggered"),
    ERROR(HOST_MEMORY_ALREADY_REGISTERED,
          "part or all of the requested memory range is already mapped"),
    ERROR(HOST_MEMORY_NOT_REGISTERED, "pointer does not correspond to a registered memory region"),
    ERROR(ILLEGAL_INSTRUCTION, "an illegal instruction was encountered"),
    ERROR(MISALIGNED_ADDRESS, "misaligned address"),
    ERROR(INVALID_ADDRESS_SPACE, "operation not supported on global/shared address space"),
    ERROR(LAUNCH_FAILED, "unspecified launch failure"),
    ERROR(NOT_PERMITTED, "operation not permitted"),
    ERROR(NOT_SUPPORTED, "operation not supported"),
    ERROR(SYSTEM_DRIVER_MISMATCH,
          "system has unsupported display driver / cuda driver combination"),
    ERROR(UNKNOWN, "unknown error"),
};

static CUresult describe_error(CUresult status, const char **text, bool as_name) {
  *text = NULL;
  for (size_t i = 0; i < COUNT(ERRORS); i++)
    if (ERRORS[i].status == status) *text = as_name ? ERRORS[i].name : ERRORS[i].text;
  return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult s, const char **text) { return describe_error(s, text, true); }
CUresult cuGetErrorString(CUresult s, const char **text) { return describe_error(s, text, false); }
