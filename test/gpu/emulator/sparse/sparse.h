// What the stand-ins for cuSPARSE and cuSPARSELt share. They compute with plain loops over complex
// doubles, in stream order, and refuse the types and formats that the real ones are known to lack.
#pragma once
#include "../emulator.h"
#include <complex.h>
#include <cusparse.h>

#define LIBRARY_CALL LOCKED; TRY(begin_call(__func__))
#define ON_DEVICE(device) \
  REQUIRE(!check_state(NEEDS_CONTEXT) && current_device() == (device), \
          CUSPARSE_STATUS_NOT_INITIALIZED); \
  if (sticky_error) return CUSPARSE_STATUS_EXECUTION_FAILED
#define ARGUMENT(condition) REQUIRE(condition, CUSPARSE_STATUS_INVALID_VALUE)
#define SUPPORTED(condition) REQUIRE(condition, CUSPARSE_STATUS_NOT_SUPPORTED)
#define LIVE(object, kind) \
  if (!is_live(object, kind)) \
    return misuse(CUSPARSE_STATUS_INVALID_VALUE, #object " does not exist")
#define HANDLE_CALL(handle) LIBRARY_CALL; LIVE(handle, HANDLE); ON_DEVICE(handle->object.device)

typedef double complex Number;
typedef enum { VECTOR, DENSE, COO, CSR, CSC, BSR } Layout;

typedef struct {
  Object object;
  Layout layout;
  int64_t rows, cols;                      // In elements.
  int64_t count, block_rows, block_cols;   // Of a sparse one's blocks, which only BSR has not 1x1.
  int64_t leading;                         // A dense one's distance between rows, or columns.
  const void *outer, *inner, *values;      // On the device.
  int outer_size, inner_size, base;
  cudaDataType type;
  bool is_row_major, is_transposed, is_conjugated;
} Matrix;

struct cusparseContext {
  Object object;
  CUstream stream;
};

typedef struct { int64_t row, col, position; } Entry;
typedef LIST(Entry) Entries;

// elements.c. A bad access sets `library_fault`, and touches nothing.
extern CUresult library_fault;
CUresult take_library_fault(void);
size_t size_of(cudaDataType type);  // 0 for an unknown one.
bool is_complex(cudaDataType type);
Number decode_number(const void *bytes, cudaDataType type);
void *library_bytes(const void *array, int64_t index, size_t size, bool writes);
void use_workspace(const void *buffer, size_t size);
Number value_at(const Matrix *m, int64_t position);
void set_value(const Matrix *m, int64_t position, Number value);
void update_value(const Matrix *m, int64_t position, Number added, Number beta);
int64_t position_of(const Matrix *dense, int64_t row, int64_t col);
Number dot(const Matrix *a, int64_t row, const Matrix *b, int64_t col);
Entries entries_of(const Matrix *sparse);
Matrix operand(const void *descriptor, cusparseOperation_t operation);  // With its sizes swapped.
cusparseStatus_t queue_on(CUstream stream, Action *action, void *payload);

// Real numbers are multiplied as such, or an infinity would bring a NaN.
static inline Number times(Number a, Number b) {
  return cimag(a) || cimag(b) ? a * b : creal(a) * creal(b);
}
