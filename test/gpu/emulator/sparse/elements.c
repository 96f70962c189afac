// Reads and writes matrices in device memory.
#include "../ptx/ptx.h"
#include "sparse.h"

CUresult library_fault;

CUresult take_library_fault(void) {
  CUresult status = library_fault;
  library_fault = CUDA_SUCCESS;
  return status;
}

#define FAULT(status, ...) (library_fault = library_fault ?: (CUresult)refuse(status, __VA_ARGS__))

// A complex type has two lanes.
static Type type_of(cudaDataType type) {
  switch (type) {
  case CUDA_R_16F: case CUDA_C_16F: return (Type){FLOAT, 16, 1 + (type == CUDA_C_16F)};
  case CUDA_R_16BF: case CUDA_C_16BF: return (Type){BFLOAT, 16, 1 + (type == CUDA_C_16BF)};
  case CUDA_R_32F: case CUDA_C_32F: return (Type){FLOAT, 32, 1 + (type == CUDA_C_32F)};
  case CUDA_R_64F: case CUDA_C_64F: return (Type){FLOAT, 64, 1 + (type == CUDA_C_64F)};
  case CUDA_R_8I: return (Type){SIGNED, 8, 1};
  case CUDA_R_32I: return (Type){SIGNED, 32, 1};
  default: return (Type){0};
  }
}

size_t size_of(cudaDataType type) { return type_of(type).bits / 8 * type_of(type).lanes; }
bool is_complex(cudaDataType type) { return type_of(type).lanes == 2; }

Number decode_number(const void *bytes, cudaDataType data_type) {
  Type type = type_of(data_type);
  double parts[2] = {0};
  for (int i = 0; i < type.lanes; i++) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)bytes + i * type.bits / 8, type.bits / 8);
    parts[i] = is_float(type) ? decode_float(bits, type) : (int64_t)extend(bits, type);
  }
  return CMPLX(parts[0], parts[1]);
}

static void *reach_bytes(uint64_t address, size_t size, size_t alignment, bool writes) {
  void *bytes = device_bytes(address, size, writes);
  if (bytes && address % alignment == 0) return bytes;
  FAULT(bytes ? CUDA_ERROR_MISALIGNED_ADDRESS : CUDA_ERROR_ILLEGAL_ADDRESS,
        "the library needs %zu aligned bytes at %#lx (%s)", size, address,
        describe_address(address));
  return NULL;
}

void *library_bytes(const void *array, int64_t index, size_t size, bool writes) {
  static char nowhere[16];
  return reach_bytes((uint64_t)array + index * size, size, size, writes) ?: memset(nowhere, 0, 16);
}

void use_workspace(const void *buffer, size_t size) {
  void *bytes = reach_bytes((uint64_t)buffer, size, 16, true);
  if (bytes) poison(bytes, size);
}

Number value_at(const Matrix *m, int64_t position) {
  Number value =
      decode_number(library_bytes(m->values, position, size_of(m->type), false), m->type);
  return m->is_conjugated ? conj(value) : value;
}

void set_value(const Matrix *m, int64_t position, Number value) {
  Type type = type_of(m->type);
  char *bytes = library_bytes(m->values, position, size_of(m->type), true);
  for (int i = 0; i < type.lanes; i++) {
    double part = i ? cimag(value) : creal(value);
    uint64_t bits = is_float(type) ? encode_float(part, type) : (uint64_t)(int64_t)part;
    memcpy(bytes + i * type.bits / 8, &bits, type.bits / 8);
  }
}

// With a beta of 0, the old value may be anything.
void update_value(const Matrix *m, int64_t position, Number added, Number beta) {
  set_value(m, position, beta ? added + times(beta, value_at(m, position)) : added);
}

int64_t position_of(const Matrix *m, int64_t row, int64_t col) {
  return m->is_row_major != m->is_transposed ? row * m->leading + col : col * m->leading + row;
}

Number dot(const Matrix *a, int64_t row, const Matrix *b, int64_t col) {
  Number sum = 0;
  for (int64_t k = 0; k < a->cols; k++)
    sum += times(value_at(a, position_of(a, row, k)), value_at(b, position_of(b, k, col)));
  return sum;
}

Matrix operand(const void *descriptor, cusparseOperation_t operation) {
  Matrix stored = *(const Matrix *)descriptor, m = stored;
  m.is_conjugated = operation == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
  m.is_transposed = operation != CUSPARSE_OPERATION_NON_TRANSPOSE;
  if (m.is_transposed) m.rows = stored.cols, m.cols = stored.rows;
  return m;
}

static int64_t index_at(const Matrix *m, const void *array, int64_t i, int size) {
  void *bytes = library_bytes(array, i, size, false);
  return (size == 4 ? *(int32_t *)bytes : *(int64_t *)bytes) - m->base;
}

static void add_block(Entries *entries, const Matrix *m, int64_t outer, int64_t block) {
  int64_t inner = index_at(m, m->inner, block, m->inner_size), height = m->block_rows,
          width = m->block_cols;
  for (int64_t i = 0; i < height; i++)
    for (int64_t j = 0; j < width; j++) {
      int64_t row = outer * height + i, col = inner * width + j;
      int64_t position =
          block * height * width + (m->is_row_major ? i * width + j : j * height + i);
      bool swaps = (m->layout == CSC) != m->is_transposed;
      Entry entry = {swaps ? col : row, swaps ? row : col, position};
      if ((uint64_t)entry.row < (uint64_t)m->rows && (uint64_t)entry.col < (uint64_t)m->cols)
        APPEND(*entries, entry);
      else FAULT(CUDA_ERROR_ILLEGAL_ADDRESS, "entry %ld lies outside of its matrix", block);
    }
}

Entries entries_of(const Matrix *m) {
  Entries entries = {0};
#define OUTER(i) index_at(m, m->outer, i, m->outer_size)
  if (m->layout == COO) {
    for (int64_t i = 0; i < m->count && !library_fault; i++) {
      if (i && OUTER(i) < OUTER(i - 1))
        FAULT(CUDA_ERROR_LAUNCH_FAILED, "COO must be sorted by row");
      add_block(&entries, m, OUTER(i), i);
    }
    return entries;
  }
  int64_t length = ((m->layout == CSC) != m->is_transposed ? m->cols : m->rows) / m->block_rows;
  if (OUTER(0) != 0 || OUTER(length) != m->count)
    FAULT(CUDA_ERROR_ILLEGAL_ADDRESS, "the offsets do not run from 0 to %ld", m->count);
  for (int64_t i = 0; i < length; i++)
    for (int64_t block = OUTER(i); block < OUTER(i + 1) && !library_fault; block++)
      add_block(&entries, m, i, block);
  return entries;
}

cusparseStatus_t queue_on(CUstream stream, Action *action, void *payload) {
  if (resolve_stream(&stream)) return free(payload), CUSPARSE_STATUS_EXECUTION_FAILED;
  enqueue(stream, action, payload);
  return CUSPARSE_STATUS_SUCCESS;
}
