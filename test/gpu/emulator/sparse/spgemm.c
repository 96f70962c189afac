// SpGEMM. Its steps must come in order, each asked for the size of its buffer first, and the
// buffers must last until the result is copied.
#include "sparse.h"

typedef enum { NEW, MEASURED_WORK, ESTIMATED, MEASURED_CHUNKS, MEASURED_RESULT, COMPUTED } Stage;
typedef struct { int64_t row, col; Number value; } Term;
typedef struct { void *at; size_t size; } Buffer;

struct cusparseSpGEMMDescr {
  Object object;
  Stage stage;
  Buffer first, second;
  LIST(Term) terms;
};

typedef struct { Matrix c; Buffer first, second; size_t count; Term terms[]; } Result;

enum { CHUNK_BYTES = 256 };

cusparseStatus_t cusparseSpGEMM_createDescr(cusparseSpGEMMDescr_t *work) {
  LIBRARY_CALL;
  *work = create(DESCRIPTOR, sizeof **work);
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSpGEMM_destroyDescr(cusparseSpGEMMDescr_t work) {
  LIBRARY_CALL;
  LIVE(work, DESCRIPTOR);
  free(work->terms.at);
  destroy(work, DESCRIPTOR);
  return CUSPARSE_STATUS_SUCCESS;
}

static int by_position(const void *first, const void *second) {
  const Term *a = first, *b = second;
  int64_t difference = a->row - b->row ?: a->col - b->col;
  return (difference > 0) - (difference < 0);
}

static Entries sorted_entries(const Matrix *m) {
  Entries entries = entries_of(m);
  EACH(e, entries)
    if (e > entries.at && e[-1].row == e->row && e[-1].col >= e->col && !library_fault)
      library_fault = refuse(CUDA_ERROR_LAUNCH_FAILED, "SpGEMM needs sorted rows");
  return entries;
}

static void list_products(cusparseSpGEMMDescr_t work, const Matrix *a, const Matrix *b) {
  Entries left = sorted_entries(a), right = sorted_entries(b);
  size_t *starts = calloc(b->rows + 1, sizeof *starts);
  EACH(e, right) starts[e->row + 1]++;
  for (int64_t k = 0; k < b->rows; k++) starts[k + 1] += starts[k];
  work->terms.count = 0;
  EACH(x, left)
    for (Entry *y = right.at + starts[x->col]; y < right.at + starts[x->col + 1]; y++)
      APPEND(work->terms,
             (Term){x->row, y->col, times(value_at(a, x->position), value_at(b, y->position))});
  free(starts), free(left.at), free(right.at);
}

static void sum_products(cusparseSpGEMMDescr_t work) {
  Term *terms = work->terms.at;
  size_t count = 0;
  if (terms) qsort(terms, work->terms.count, sizeof *terms, by_position);
  EACH(term, work->terms)
    if (count && !by_position(term, &terms[count - 1])) terms[count - 1].value += term->value;
    else terms[count++] = *term;
  work->terms.count = count;
}

// The host needs a size, so these steps wait for their stream and then work at once.
static cusparseStatus_t wait_and_multiply(cusparseHandle_t handle, cusparseSpGEMMDescr_t work,
                                          const void *a, const void *b, Buffer buffer) {
  CUstream stream = handle->stream;
  if (resolve_stream(&stream) || finish_stream(stream)) return CUSPARSE_STATUS_EXECUTION_FAILED;
  use_workspace(work->first.at, work->first.size);
  use_workspace(buffer.at, buffer.size);
  list_products(work, a, b);
  return (sticky_error = take_library_fault()) ? CUSPARSE_STATUS_EXECUTION_FAILED : 0;
}

static cusparseStatus_t check(const Matrix *a, const Matrix *b, const Matrix *c,
                              cudaDataType type) {
  LIVE(a, DESCRIPTOR);
  LIVE(b, DESCRIPTOR);
  LIVE(c, DESCRIPTOR);
  SUPPORTED(a->layout == CSR && b->layout == CSR && c->layout == CSR);
  SUPPORTED(a->outer_size == c->outer_size && b->outer_size == c->outer_size);
  SUPPORTED(a->type == type && b->type == type && c->type == type);
  SUPPORTED(type != CUDA_R_8I && type != CUDA_R_32I);
  ARGUMENT(a->rows == c->rows && a->cols == b->rows && b->cols == c->cols);
  return CUSPARSE_STATUS_SUCCESS;
}

#define OPERANDS \
  cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b, const void *alpha, \
      cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b, const void *beta, \
      cusparseSpMatDescr_t c, cudaDataType type, cusparseSpGEMMAlg_t algorithm, \
      cusparseSpGEMMDescr_t work
#define SPGEMM_CALL \
  HANDLE_CALL(handle); \
  LIVE(work, DESCRIPTOR); \
  TRY(check((const Matrix *)a, (const Matrix *)b, (Matrix *)c, type)); \
  ARGUMENT(alpha && beta && algorithm <= CUSPARSE_SPGEMM_ALG3); \
  SUPPORTED(op_a == CUSPARSE_OPERATION_NON_TRANSPOSE && op_b == op_a && !decode_number(beta, type))

cusparseStatus_t cusparseSpGEMM_workEstimation(OPERANDS, size_t *size, void *buffer) {
  SPGEMM_CALL;
  if (!buffer) {
    *size = work->first.size = 64 + 8 * ((Matrix *)c)->rows;
    work->stage = MEASURED_WORK;
    return CUSPARSE_STATUS_SUCCESS;
  }
  ARGUMENT(work->stage == MEASURED_WORK && *size >= work->first.size);
  work->first.at = buffer;
  work->stage = ESTIMATED;
  return wait_and_multiply(handle, work, a, b, work->first);
}

static size_t result_buffer_size(cusparseSpGEMMDescr_t work, double share) {
  work->stage = MEASURED_RESULT;
  return work->second.size = 64 + 16 * work->terms.count * share;
}

cusparseStatus_t cusparseSpGEMM_estimateMemory(OPERANDS, float share, size_t *size, void *buffer,
                                               size_t *result_size) {
  SPGEMM_CALL;
  ARGUMENT(algorithm >= CUSPARSE_SPGEMM_ALG2 && share > 0 && share <= 1);
  if (!buffer) {
    ARGUMENT(work->stage == ESTIMATED);
    *size = CHUNK_BYTES;
    work->stage = MEASURED_CHUNKS;
    return CUSPARSE_STATUS_SUCCESS;
  }
  ARGUMENT(work->stage == MEASURED_CHUNKS && *size >= CHUNK_BYTES && result_size);
  *result_size = result_buffer_size(work, algorithm == CUSPARSE_SPGEMM_ALG3 ? share : 1);
  return wait_and_multiply(handle, work, a, b, (Buffer){buffer, CHUNK_BYTES});
}

cusparseStatus_t cusparseSpGEMM_compute(OPERANDS, size_t *size, void *buffer) {
  SPGEMM_CALL;
  if (!buffer) {
    ARGUMENT(work->stage == ESTIMATED && algorithm < CUSPARSE_SPGEMM_ALG2);
    *size = result_buffer_size(work, 1);
    return CUSPARSE_STATUS_SUCCESS;
  }
  ARGUMENT(work->stage == MEASURED_RESULT);
  REQUIRE(*size >= work->second.size, CUSPARSE_STATUS_INSUFFICIENT_RESOURCES);
  work->second.at = buffer;
  TRY(wait_and_multiply(handle, work, a, b, work->second));
  sum_products(work);
  EACH(term, work->terms) term->value = times(decode_number(alpha, type), term->value);
  ((Matrix *)c)->count = work->terms.count;
  work->stage = COMPUTED;
  return CUSPARSE_STATUS_SUCCESS;
}

static void set_index(const Matrix *m, const void *array, int64_t i, int64_t value) {
  value += m->base;
  memcpy(library_bytes(array, i, m->outer_size, true), &value, m->outer_size);
}

static CUresult copy_result(void *payload, int) {
  Result *r = payload;
  use_workspace(r->first.at, r->first.size);
  use_workspace(r->second.at, r->second.size);
  size_t i = 0;
  for (int64_t row = 0; row <= r->c.rows; row++) {
    set_index(&r->c, r->c.outer, row, i);
    for (; i < r->count && r->terms[i].row == row; i++) {
      set_index(&r->c, r->c.inner, i, r->terms[i].col);
      set_value(&r->c, i, r->terms[i].value);
    }
  }
  return take_library_fault();
}

cusparseStatus_t cusparseSpGEMM_copy(OPERANDS) {
  SPGEMM_CALL;
  ARGUMENT(work->stage == COMPUTED && ((Matrix *)c)->count == (int64_t)work->terms.count);
  size_t bytes = work->terms.count * sizeof(Term);
  Result *r = malloc(sizeof *r + bytes);
  *r = (Result){*(Matrix *)c, work->first, work->second, work->terms.count};
  if (bytes) memcpy(r->terms, work->terms.at, bytes);
  return queue_on(handle->stream, copy_result, r);
}
