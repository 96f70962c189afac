// The handles and descriptors of cuSPARSE.
#include "sparse.h"

cusparseStatus_t cusparseCreate(cusparseHandle_t *handle) {
  LIBRARY_CALL;
  ON_DEVICE(current_device());
  *handle = create(HANDLE, sizeof **handle);
  return CUSPARSE_STATUS_SUCCESS;
}

#define DESTROYS(name, Parameter, kind) \
  cusparseStatus_t name(Parameter object) { \
    LIBRARY_CALL; \
    LIVE(object, kind); \
    destroy((void *)object, kind); \
    return CUSPARSE_STATUS_SUCCESS; \
  }
DESTROYS(cusparseDestroy, cusparseHandle_t, HANDLE)
DESTROYS(cusparseDestroyDnVec, cusparseConstDnVecDescr_t, DESCRIPTOR)
DESTROYS(cusparseDestroyDnMat, cusparseConstDnMatDescr_t, DESCRIPTOR)
DESTROYS(cusparseDestroySpMat, cusparseConstSpMatDescr_t, DESCRIPTOR)

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) {
  LIBRARY_CALL;
  LIVE(handle, HANDLE);
  handle->stream = stream;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseGetVersion(cusparseHandle_t, int *version) {
  *version = CUSPARSE_VERSION;
  return CUSPARSE_STATUS_SUCCESS;
}

static cusparseStatus_t describe(void *descriptor, Matrix m) {
  ARGUMENT(descriptor && m.rows >= 0 && m.cols >= 0 && size_of(m.type));
  Matrix *made = *(Matrix **)descriptor = create(DESCRIPTOR, sizeof m);
  m.object = made->object;
  *made = m;
  return CUSPARSE_STATUS_SUCCESS;
}

static bool is_order(cusparseOrder_t o) {
  return o == CUSPARSE_ORDER_ROW || o == CUSPARSE_ORDER_COL;
}

cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t *descriptor, int64_t size, void *values,
                                     cudaDataType type) {
  LIBRARY_CALL;
  ARGUMENT(values || !size);
  return describe(descriptor, (Matrix){.layout = VECTOR, size, 1, .leading = size, .values = values,
                                       .type = type});
}

cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t *descriptor, int64_t rows, int64_t cols,
                                     int64_t leading, void *values, cudaDataType type,
                                     cusparseOrder_t order) {
  LIBRARY_CALL;
  bool is_row_major = order == CUSPARSE_ORDER_ROW;
  ARGUMENT(is_order(order) && leading >= MAX(1, is_row_major ? cols : rows));
  ARGUMENT(values || !rows || !cols);
  return describe(descriptor, (Matrix){.layout = DENSE, rows, cols, .leading = leading,
                                       .values = values, .type = type, is_row_major});
}

static int index_size(cusparseIndexType_t type) {
  return type == CUSPARSE_INDEX_32I ? 4 : type == CUSPARSE_INDEX_64I ? 8 : 0;
}

static cusparseStatus_t describe_sparse(void *descriptor, Matrix m) {
  SUPPORTED(m.outer_size && m.outer_size == m.inner_size);
  ARGUMENT(m.block_rows > 0 && m.block_cols > 0 && (m.base == 0 || m.base == 1));
  ARGUMENT(m.count >= 0 && m.count <= (__int128)m.rows * m.cols);
  ARGUMENT(m.outer_size == 8 || MAX(m.count, MAX(m.rows, m.cols)) <= INT32_MAX);
  ARGUMENT(!m.count || (m.outer && m.inner && m.values));
  m.rows *= m.block_rows, m.cols *= m.block_cols;
  return describe(descriptor, m);
}

#define SIZES cusparseSpMatDescr_t *descriptor, int64_t rows, int64_t cols, int64_t count
#define ARRAYS void *outer, void *inner, void *values, cusparseIndexType_t outer_type
#define SPARSE(layout_, block_rows, block_cols, inner_type, is_row_major) \
  describe_sparse(descriptor, (Matrix){ \
      .layout = layout_, rows, cols, count, block_rows, block_cols, .outer = outer, inner, values, \
      index_size(outer_type), index_size(inner_type), base, type, is_row_major})

cusparseStatus_t cusparseCreateCoo(SIZES, ARRAYS, cusparseIndexBase_t base, cudaDataType type) {
  LIBRARY_CALL;
  return SPARSE(COO, 1, 1, outer_type, true);
}

cusparseStatus_t cusparseCreateCsr(SIZES, ARRAYS, cusparseIndexType_t inner_type,
                                   cusparseIndexBase_t base, cudaDataType type) {
  LIBRARY_CALL;
  return SPARSE(CSR, 1, 1, inner_type, true);
}

cusparseStatus_t cusparseCreateCsc(SIZES, ARRAYS, cusparseIndexType_t inner_type,
                                   cusparseIndexBase_t base, cudaDataType type) {
  LIBRARY_CALL;
  return SPARSE(CSC, 1, 1, inner_type, true);
}

cusparseStatus_t cusparseCreateBsr(SIZES, int64_t block_rows, int64_t block_cols, ARRAYS,
                                   cusparseIndexType_t inner_type, cusparseIndexBase_t base,
                                   cudaDataType type, cusparseOrder_t order) {
  LIBRARY_CALL;
  ARGUMENT(is_order(order));
  SUPPORTED(block_rows == block_cols);
  return SPARSE(BSR, block_rows, block_cols, inner_type, order == CUSPARSE_ORDER_ROW);
}

cusparseStatus_t cusparseSpMatGetSize(cusparseConstSpMatDescr_t descriptor, int64_t *rows,
                                      int64_t *cols, int64_t *count) {
  LIBRARY_CALL;
  LIVE(descriptor, DESCRIPTOR);
  const Matrix *m = (const Matrix *)descriptor;
  ARGUMENT(m->layout >= COO && rows && cols && count);
  *rows = m->rows / m->block_rows, *cols = m->cols / m->block_cols, *count = m->count;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCsrSetPointers(cusparseSpMatDescr_t descriptor, void *outer, void *inner,
                                        void *values) {
  LIBRARY_CALL;
  LIVE(descriptor, DESCRIPTOR);
  Matrix *m = (Matrix *)descriptor;
  ARGUMENT(m->layout == CSR && outer && (!m->count || (inner && values)));
  m->outer = outer, m->inner = inner, m->values = values;
  return CUSPARSE_STATUS_SUCCESS;
}
