// Modules, their kernels, and launches.
#include "../ptx/ptx.h"

struct CUfunc_st {
  Object object;
  CUmodule module;
  Function *code;
  int max_dynamic_shared;
};

struct CUmod_st {
  Object object;
  Module *code;
  LIST(CUfunction) functions;
};

// Leaves a copy for ptxas.py, which has NVIDIA's assembler judge all that any process has loaded.
static void keep_for_ptxas(const char *image) {
  const char *folder = getenv("CUDA_EMULATOR_MODULES");
  if (!folder) return;
  char path[4096];
  snprintf(path, sizeof path, "%s/XXXXXX.ptx", folder);
  FILE *file = fdopen(mkstemps(path, strlen(".ptx")), "w");
  if (!file || fputs(image, file) < 0 || fclose(file)) abort();
}

static CUresult load(CUmodule *module, const char *image, char *log, size_t log_size) {
  VALID(image);
  if (!strstr(image, ".version")) return refuse(CUDA_ERROR_INVALID_IMAGE, "only PTX is emulated");
  char error[512];
  Module *code = parse_module(image, error, sizeof error);
  if (!code) {
    snprintf(log, log_size, "%s", error);
    return refuse(CUDA_ERROR_INVALID_PTX, "%s", error);
  }
  keep_for_ptxas(image);
  (*module = create(MODULE, sizeof **module))->code = code;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  DRIVER_CALL(NEEDS_HEALTH);
  return load(module, image, NULL, 0);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  DRIVER_CALL(NEEDS_HEALTH);
  char *log = NULL;
  size_t log_size = 0;
  for (unsigned i = 0; i < count; i++) {
    VALID(options[i] < CU_JIT_NUM_OPTIONS);
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER) log = values[i];
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) log_size = (unsigned)(size_t)values[i];
    if (options[i] == CU_JIT_OPTIMIZATION_LEVEL) VALID((unsigned)(size_t)values[i] <= 4);
  }
  return load(module, image, log, log ? log_size : 0);
}

CUresult cuModuleUnload(CUmodule module) {
  DRIVER_CALL(NEEDS_CONTEXT);
  if (!destroy(module, MODULE)) return misuse(CUDA_ERROR_INVALID_HANDLE, "it is not loaded");
  finish_device(module->object.device);
  EACH(function, module->functions) destroy(*function, FUNCTION);
  free(module->functions.at);
  free_module(module->code);
  return sticky_error;
}

#define OF_THIS_CONTEXT(handle, kind) \
  REQUIRE(is_live(handle, kind) && handle->object.device == current_device(), \
          CUDA_ERROR_INVALID_HANDLE)

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  DRIVER_CALL(NEEDS_HEALTH);
  OF_THIS_CONTEXT(module, MODULE);
  EACH(known, module->functions)
    if (!strcmp((*known)->code->name, name)) return *function = *known, CUDA_SUCCESS;
  EACH(code, module->code->functions) {
    if (!(*code)->is_kernel || strcmp((*code)->name, name)) continue;
    CUfunction f = *function = create(FUNCTION, sizeof *f);
    *f = (struct CUfunc_st){f->object, module, *code, STATIC_SHARED_LIMIT - (*code)->shared_bytes};
    APPEND(module->functions, f);
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  DRIVER_CALL(NEEDS_HEALTH);
  OF_THIS_CONTEXT(function, FUNCTION);
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = function->code->max_threads; break;
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = function->code->shared_bytes; break;
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
    *value = function->max_dynamic_shared;
    break;
  default: return refuse(CUDA_ERROR_INVALID_VALUE, "attribute %d is not emulated", attribute);
  }
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  DRIVER_CALL(NEEDS_HEALTH);
  OF_THIS_CONTEXT(function, FUNCTION);
  VALID(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  int limit = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  VALID(value >= 0 && value <= limit - (int)function->code->shared_bytes);
  function->max_dynamic_shared = value;
  return CUDA_SUCCESS;
}

static CUresult run_launch(void *launch, int device) { return run_grid(launch, device); }

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared_bytes, CUstream stream,
                        void **parameters, void **extra) {
  DRIVER_CALL(NEEDS_HEALTH);
  OF_THIS_CONTEXT(function, FUNCTION);
  Function *kernel = function->code;
  Launch shape = {function->module->code, kernel, {gx, gy, gz}, {bx, by, bz}, shared_bytes};
  for (int axis = 0; axis < 3; axis++) {
    unsigned grid = shape.grid[axis], block = shape.block[axis];
    if (grid - 1 >= (unsigned)device_attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis) ||
        block - 1 >= (unsigned)device_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis) ||
        (kernel->required_block[0] && kernel->required_block[axis] != block) ||
        bx * by * bz > kernel->max_threads)
      return refuse(CUDA_ERROR_INVALID_VALUE, "%s cannot run on %ux%ux%u blocks of %ux%ux%u",
                    kernel->name, gx, gy, gz, bx, by, bz);
  }
  VALID(shared_bytes <= (unsigned)function->max_dynamic_shared);
  VALID(!extra && (parameters || !kernel->parameters.count));
  uint64_t handle = (uint64_t)stream;
  TRY(resolve_stream(&stream));
  Launch *launch = calloc(1, sizeof shape + kernel->parameter_bytes);
  *launch = shape;
  EACH(slot, kernel->parameters)
    memcpy(launch->parameters + slot->offset, *parameters++, slot->size);
  note("launch %s %u %u %u %u %u %u %u %lu", kernel->name, gx, gy, gz, bx, by, bz, shared_bytes,
       handle);
  enqueue(stream, run_launch, launch);
  return CUDA_SUCCESS;
}

// Clusters are checked and then ignored, since no instruction that sees them is emulated.
CUresult cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction function, void **parameters,
                          void **extra) {
  DRIVER_CALL(NEEDS_HEALTH);
  for (const CUlaunchAttribute *a = c->attrs; a < c->attrs + c->numAttrs; a++) {
    VALID(a->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && settings.capability >= 90);
    unsigned x = a->value.clusterDim.x, y = a->value.clusterDim.y, z = a->value.clusterDim.z;
    REQUIRE(x * y * z - 1 < 8 && !(c->gridDimX % x || c->gridDimY % y || c->gridDimZ % z),
            CUDA_ERROR_INVALID_CLUSTER_SIZE);
  }
  return cuLaunchKernel(function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX, c->blockDimY,
                        c->blockDimZ, c->sharedMemBytes, c->hStream, parameters, extra);
}
