// SpMV, SpMM and SDDMM.
#include "sparse.h"

typedef enum { SPMV, SPMM, SDDMM } Operation;
typedef enum { MEASURE, PREPROCESS, MULTIPLY } Step;
typedef struct { Matrix a, b, c; Number alpha, beta; void *workspace; } Product;

static size_t workspace_size(const Product *p) { return 64 + 8 * p->c.rows; }

static bool takes_types(Operation operation, const Product *p, cudaDataType compute) {
  cudaDataType a = p->a.type, b = p->b.type, c = p->c.type;
  bool is_half = a == CUDA_R_16F || a == CUDA_R_16BF;
  if (a == b && b == c && c == compute)
    return a == CUDA_R_32F || a == CUDA_R_64F || a == CUDA_C_32F || a == CUDA_C_64F;
  if (a == b && is_half) return compute == CUDA_R_32F && (c == a || c == compute);
  if (operation == SDDMM) return false;
  if (a == b && a == CUDA_R_8I) return c == compute && (c == CUDA_R_32I || c == CUDA_R_32F);
  if (a == b) return (a == CUDA_C_16F || a == CUDA_C_16BF) && c == a && compute == CUDA_C_32F;
  return operation == SPMV && b == c && c == compute &&
         ((a == CUDA_R_32F && (b == CUDA_C_32F || b == CUDA_R_64F)) ||
          (a == CUDA_R_64F && b == CUDA_C_64F));
}

static cusparseStatus_t check(Operation operation, const Product *p, cudaDataType compute) {
  const Matrix *sparse = operation == SDDMM ? &p->c : &p->a,
               *dense = operation == SDDMM ? &p->a : &p->c;
  Layout layout = operation == SPMV ? VECTOR : DENSE;
  ARGUMENT(sparse->layout >= COO && dense->layout == layout && p->b.layout == layout);
  ARGUMENT(p->a.rows == p->c.rows && p->a.cols == p->b.rows && p->b.cols == p->c.cols);
  SUPPORTED(takes_types(operation, p, compute));
  SUPPORTED(is_complex(p->a.type) || !(p->a.is_conjugated || p->b.is_conjugated));
  SUPPORTED(sparse->layout != BSR || !sparse->is_transposed);
  if (operation != SDDMM) return CUSPARSE_STATUS_SUCCESS;
  int64_t block = sparse->block_rows;
  SUPPORTED(!p->a.is_conjugated && !p->b.is_conjugated);
  SUPPORTED(sparse->layout == CSR || (block >= 2 && block <= 128 && !(block & (block - 1))));
  return CUSPARSE_STATUS_SUCCESS;
}

static CUresult preprocess(void *payload, int) {
  Product *p = payload;
  use_workspace(p->workspace, workspace_size(p));
  free(entries_of(p->c.layout >= COO ? &p->c : &p->a).at);
  return take_library_fault();
}

static CUresult multiply_sparse_by_dense(void *payload, int) {
  Product *p = payload;
  use_workspace(p->workspace, workspace_size(p));
  Entries entries = entries_of(&p->a);
  for (int64_t j = 0; j < p->c.cols && !library_fault; j++) {
    Number *sums = calloc(p->c.rows, sizeof *sums);
    EACH(e, entries)
      sums[e->row] +=
          times(value_at(&p->a, e->position), value_at(&p->b, position_of(&p->b, e->col, j)));
    for (int64_t i = 0; i < p->c.rows; i++)
      update_value(&p->c, position_of(&p->c, i, j), times(p->alpha, sums[i]), p->beta);
    free(sums);
  }
  free(entries.at);
  return take_library_fault();
}

static CUresult multiply_sampled(void *payload, int) {
  Product *p = payload;
  use_workspace(p->workspace, workspace_size(p));
  Entries entries = entries_of(&p->c);
  EACH(e, entries)
    update_value(&p->c, e->position, times(p->alpha, dot(&p->a, e->row, &p->b, e->col)), p->beta);
  free(entries.at);
  return take_library_fault();
}

// `last` is where the workspace's size goes, or the workspace.
static cusparseStatus_t product(Operation operation, Step step, cusparseHandle_t handle,
                                cusparseOperation_t op_a, cusparseOperation_t op_b,
                                const void *alpha, const void *a, const void *b, const void *beta,
                                void *c, cudaDataType compute, void *last) {
  LIVE(a, DESCRIPTOR);
  LIVE(b, DESCRIPTOR);
  LIVE(c, DESCRIPTOR);
  ARGUMENT(alpha && beta && last && (unsigned)op_a <= 2 && (unsigned)op_b <= 2);
  Product p = {operand(a, op_a), operand(b, op_b), *(Matrix *)c, decode_number(alpha, compute),
               decode_number(beta, compute), last};
  TRY(check(operation, &p, compute));
  if (step == MEASURE) return *(size_t *)last = workspace_size(&p), CUSPARSE_STATUS_SUCCESS;
  Action *multiply = operation == SDDMM ? multiply_sampled : multiply_sparse_by_dense;
  return queue_on(handle->stream, step == PREPROCESS ? preprocess : multiply,
                  duplicate(&p, sizeof p));
}

#define STEPS(DEFINE, name) \
  DEFINE(name##_bufferSize, MEASURE, size_t *) \
  DEFINE(name##_preprocess, PREPROCESS, void *) \
  DEFINE(name, MULTIPLY, void *)

#define DEFINE_SPMV(name, step, Last) \
  cusparseStatus_t name(cusparseHandle_t handle, cusparseOperation_t op_a, const void *alpha, \
                        cusparseConstSpMatDescr_t a, cusparseConstDnVecDescr_t x, \
                        const void *beta, cusparseDnVecDescr_t y, cudaDataType compute, \
                        cusparseSpMVAlg_t algorithm, Last last) { \
    HANDLE_CALL(handle); \
    ARGUMENT(algorithm <= CUSPARSE_SPMV_SELL_ALG1); \
    return product(SPMV, step, handle, op_a, 0, alpha, a, x, beta, y, compute, last); \
  }
STEPS(DEFINE_SPMV, cusparseSpMV)

#define DEFINE_MATRIX_PRODUCT(operation, A, C, Algorithm, last_algorithm, name, step, Last) \
  cusparseStatus_t name(cusparseHandle_t handle, cusparseOperation_t op_a, \
                        cusparseOperation_t op_b, const void *alpha, A a, \
                        cusparseConstDnMatDescr_t b, const void *beta, C c, cudaDataType compute, \
                        Algorithm algorithm, Last last) { \
    HANDLE_CALL(handle); \
    ARGUMENT(algorithm <= last_algorithm); \
    return product(operation, step, handle, op_a, op_b, alpha, a, b, beta, c, compute, last); \
  }
#define DEFINE_SPMM(...) \
  DEFINE_MATRIX_PRODUCT(SPMM, cusparseConstSpMatDescr_t, cusparseDnMatDescr_t, cusparseSpMMAlg_t, \
                        CUSPARSE_SPMM_CSR_ALG3, __VA_ARGS__)
#define DEFINE_SDDMM(...) \
  DEFINE_MATRIX_PRODUCT(SDDMM, cusparseConstDnMatDescr_t, cusparseSpMatDescr_t, \
                        cusparseSDDMMAlg_t, CUSPARSE_SDDMM_ALG_DEFAULT, __VA_ARGS__)
STEPS(DEFINE_SPMM, cusparseSpMM)
STEPS(DEFINE_SDDMM, cusparseSDDMM)
