// cuSPARSELt: products with a first factor that has two zeros in each four elements of a row.
#include "sparse.h"
#include <cusparseLt.h>
#include <math.h>

// Each of the caller's structs holds a pointer to one of our objects, but for a product's
// descriptor, which is never destroyed. That holds pointers to the structs that it was made from.
#define HELD(opaque) (*(void **)(opaque)->data)

typedef struct { Matrix matrix; bool is_structured; } Described;
typedef struct {
  cusparseOperation_t op_a, op_b;
  const cusparseLtMatDescriptor_t *a, *b, *c, *d;
} Matmul;
typedef struct { Object object; const cusparseLtMatmulDescriptor_t *matmul; } Plan;
typedef struct { Matrix a, b, c, d; Number alpha, beta; void *workspace; } Product;

enum { WORKSPACE_BYTES = 512 };

#define LT_CALL(handle) \
  LIBRARY_CALL; LIVE(HELD(handle), HANDLE); ON_DEVICE(((Object *)HELD(handle))->device)
#define IS_ALIGNED(pointer) ((uintptr_t)(pointer) % 16 == 0)

static cusparseStatus_t hold(void *opaque, Kind kind, size_t size) {
  ARGUMENT(opaque && IS_ALIGNED(opaque));
  poison(opaque, sizeof(cusparseLtHandle_t));
  *(void **)opaque = create(kind, size);
  return CUSPARSE_STATUS_SUCCESS;
}

#define DESTROYS(name, Opaque, kind) \
  cusparseStatus_t name(const Opaque *opaque) { \
    LIBRARY_CALL; \
    LIVE(HELD(opaque), kind); \
    destroy(HELD(opaque), kind); \
    return CUSPARSE_STATUS_SUCCESS; \
  }
DESTROYS(cusparseLtDestroy, cusparseLtHandle_t, HANDLE)
DESTROYS(cusparseLtMatDescriptorDestroy, cusparseLtMatDescriptor_t, DESCRIPTOR)
DESTROYS(cusparseLtMatmulAlgSelectionDestroy, cusparseLtMatmulAlgSelection_t, DESCRIPTOR)
DESTROYS(cusparseLtMatmulPlanDestroy, cusparseLtMatmulPlan_t, DESCRIPTOR)

cusparseStatus_t cusparseLtInit(cusparseLtHandle_t *handle) {
  LIBRARY_CALL;
  ON_DEVICE(current_device());
  REQUIRE(settings.capability >= 80, CUSPARSE_STATUS_ARCH_MISMATCH);
  return hold(handle, HANDLE, sizeof(Object));
}

#define SHAPE \
  const cusparseLtHandle_t *handle, cusparseLtMatDescriptor_t *descriptor, int64_t rows, \
  int64_t cols, int64_t leading, uint32_t alignment, cudaDataType type, cusparseOrder_t order

static cusparseStatus_t describe(SHAPE, bool is_structured) {
  bool is_row_major = order == CUSPARSE_ORDER_ROW;
  ARGUMENT(rows > 0 && cols > 0 && leading >= (is_row_major ? cols : rows));
  ARGUMENT(is_row_major || order == CUSPARSE_ORDER_COL);
  SUPPORTED(size_of(type) && size_of(type) <= 4 && !is_complex(type));
  int64_t unit = (is_structured ? 32 : 16) / size_of(type);
  SUPPORTED(rows % unit == 0 && cols % unit == 0 && leading % unit == 0);
  SUPPORTED(alignment && alignment % 16 == 0);
  TRY(hold(descriptor, DESCRIPTOR, sizeof(Described)));
  Described *d = HELD(descriptor);
  *d = (Described){
      {d->matrix.object, DENSE, rows, cols, .leading = leading, .type = type, is_row_major},
      is_structured};
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseLtDenseDescriptorInit(SHAPE) {
  LT_CALL(handle);
  return describe(handle, descriptor, rows, cols, leading, alignment, type, order, false);
}

cusparseStatus_t cusparseLtStructuredDescriptorInit(SHAPE, cusparseLtSparsity_t sparsity) {
  LT_CALL(handle);
  ARGUMENT(sparsity == CUSPARSELT_SPARSITY_50_PERCENT);
  return describe(handle, descriptor, rows, cols, leading, alignment, type, order, true);
}

static cusparseStatus_t product_of(const cusparseLtMatmulDescriptor_t *descriptor, Product *p) {
  const Matmul *m = (const Matmul *)descriptor;
  LIVE(HELD(m->a), DESCRIPTOR);
  LIVE(HELD(m->b), DESCRIPTOR);
  LIVE(HELD(m->c), DESCRIPTOR);
  LIVE(HELD(m->d), DESCRIPTOR);
  *p = (Product){operand(HELD(m->a), m->op_a), operand(HELD(m->b), m->op_b), operand(HELD(m->c), 0),
                 operand(HELD(m->d), 0)};
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseLtMatmulDescriptorInit(
    const cusparseLtHandle_t *handle, cusparseLtMatmulDescriptor_t *descriptor,
    cusparseOperation_t op_a, cusparseOperation_t op_b, const cusparseLtMatDescriptor_t *a,
    const cusparseLtMatDescriptor_t *b, const cusparseLtMatDescriptor_t *c,
    const cusparseLtMatDescriptor_t *d, cusparseComputeType compute) {
  LT_CALL(handle);
  ARGUMENT(IS_ALIGNED(descriptor) && (unsigned)op_a <= 1 && (unsigned)op_b <= 1);
  *(Matmul *)descriptor = (Matmul){op_a, op_b, a, b, c, d};
  Product p;
  TRY(product_of(descriptor, &p));
  SUPPORTED(((Described *)HELD(a))->is_structured && !((Described *)HELD(b))->is_structured);
  ARGUMENT(p.a.rows == p.c.rows && p.a.cols == p.b.rows && p.b.cols == p.c.cols);
  ARGUMENT(p.c.rows == p.d.rows && p.c.cols == p.d.cols && p.c.leading == p.d.leading);
  SUPPORTED(p.a.type == p.b.type && p.c.type == p.d.type && p.a.type != CUDA_R_32I);
  if (p.a.type != CUDA_R_8I) {
    SUPPORTED(p.c.type == p.a.type && compute == CUSPARSE_COMPUTE_32F);
    return CUSPARSE_STATUS_SUCCESS;
  }
  SUPPORTED(p.c.type == CUDA_R_32I && compute == CUSPARSE_COMPUTE_32I);
  bool is_contiguous_along_sum = position_of(&p.a, 0, 1) == 1 && position_of(&p.b, 1, 0) == 1;
  SUPPORTED(is_contiguous_along_sum);
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseLtMatmulAlgSelectionInit(
    const cusparseLtHandle_t *handle, cusparseLtMatmulAlgSelection_t *selection,
    const cusparseLtMatmulDescriptor_t *matmul, cusparseLtMatmulAlg_t algorithm) {
  LT_CALL(handle);
  ARGUMENT(algorithm == CUSPARSELT_MATMUL_ALG_DEFAULT);
  TRY(product_of(matmul, &(Product){}));
  return hold(selection, DESCRIPTOR, sizeof(Object));
}

cusparseStatus_t cusparseLtMatmulPlanInit(const cusparseLtHandle_t *handle,
                                          cusparseLtMatmulPlan_t *plan,
                                          const cusparseLtMatmulDescriptor_t *matmul,
                                          const cusparseLtMatmulAlgSelection_t *selection) {
  LT_CALL(handle);
  LIVE(HELD(selection), DESCRIPTOR);
  TRY(hold(plan, DESCRIPTOR, sizeof(Plan)));
  ((Plan *)HELD(plan))->matmul = matmul;
  return CUSPARSE_STATUS_SUCCESS;
}

#define PLANNED_CALL(p) \
  LT_CALL(handle); LIVE(HELD(plan), DESCRIPTOR); \
  Product p; TRY(product_of(((Plan *)HELD(plan))->matmul, &p))

cusparseStatus_t cusparseLtMatmulGetWorkspace(const cusparseLtHandle_t *handle,
                                              const cusparseLtMatmulPlan_t *plan, size_t *size) {
  PLANNED_CALL(p);
  *size = WORKSPACE_BYTES;
  return CUSPARSE_STATUS_SUCCESS;
}

// Copies the two largest of each four from `a` to `d`.
static CUresult keep_two_of_four(void *payload, int) {
  Product *p = payload;
  if (p->workspace) use_workspace(p->workspace, WORKSPACE_BYTES);
  for (int64_t i = 0; i < p->a.rows; i++)
    for (int64_t k = 0; k < p->a.cols; k += 4) {
      double four[4];
      for (int j = 0; j < 4; j++) four[j] = value_at(&p->a, position_of(&p->a, i, k + j));
      for (int j = 0; j < 4; j++) {
        int larger = 0;
        for (int other = 0; other < 4; other++)
          larger +=
              other < j ? cabs(four[other]) >= cabs(four[j]) : cabs(four[other]) > cabs(four[j]);
        bool is_undefined = p->workspace && four[j];  // It is compressed, and was not pruned.
        set_value(&p->d, position_of(&p->d, i, k + j),
                  larger < 2     ? four[j]
                  : is_undefined ? NAN
                                 : 0);
      }
    }
  return take_library_fault();
}

cusparseStatus_t cusparseLtSpMMAPrune(const cusparseLtHandle_t *handle,
                                      const cusparseLtMatmulDescriptor_t *matmul, const void *from,
                                      void *to, cusparseLtPruneAlg_t algorithm,
                                      cudaStream_t stream) {
  LT_CALL(handle);
  Product p;
  TRY(product_of(matmul, &p));
  ARGUMENT(from && to && IS_ALIGNED(from) && IS_ALIGNED(to));
  SUPPORTED(algorithm == CUSPARSELT_PRUNE_SPMMA_STRIP);
  p.d = p.a, p.a.values = from, p.d.values = to;
  return queue_on(stream, keep_two_of_four, duplicate(&p, sizeof p));
}

// Here it is whole and by columns, after a header, so that it cannot pass for the matrix itself.
static Matrix compressed_form(Matrix a, const void *address) {
  return (Matrix){.layout = DENSE, a.rows, a.cols, .leading = a.rows,
                  .values = (const char *)address + 256, .type = a.type};
}

cusparseStatus_t cusparseLtSpMMACompressedSize(const cusparseLtHandle_t *handle,
                                               const cusparseLtMatmulPlan_t *plan, size_t *size,
                                               size_t *buffer_size) {
  PLANNED_CALL(p);
  *size = 256 + p.a.rows * p.a.cols * size_of(p.a.type);
  *buffer_size = WORKSPACE_BYTES;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseLtSpMMACompress(const cusparseLtHandle_t *handle,
                                         const cusparseLtMatmulPlan_t *plan, const void *from,
                                         void *to, void *buffer, cudaStream_t stream) {
  PLANNED_CALL(p);
  ARGUMENT(from && to && buffer && IS_ALIGNED(from) && IS_ALIGNED(to));
  p.a.values = from, p.d = compressed_form(p.a, to), p.workspace = buffer;
  return queue_on(stream, keep_two_of_four, duplicate(&p, sizeof p));
}

static CUresult multiply(void *payload, int) {
  Product *p = payload;
  use_workspace(p->workspace, WORKSPACE_BYTES);
  for (int64_t i = 0; i < p->d.rows; i++)
    for (int64_t j = 0; j < p->d.cols; j++) {
      Number old = p->beta ? times(p->beta, value_at(&p->c, position_of(&p->c, i, j))) : 0;
      set_value(&p->d, position_of(&p->d, i, j), times(p->alpha, dot(&p->a, i, &p->b, j)) + old);
    }
  return take_library_fault();
}

cusparseStatus_t cusparseLtMatmul(const cusparseLtHandle_t *handle,
                                  const cusparseLtMatmulPlan_t *plan, const void *alpha,
                                  const void *a, const void *b, const void *beta, const void *c,
                                  void *d, void *workspace, cudaStream_t *streams,
                                  int32_t stream_count) {
  PLANNED_CALL(p);
  ARGUMENT(alpha && a && b && beta && c && d && workspace && (streams || !stream_count));
  ARGUMENT(IS_ALIGNED(a) && IS_ALIGNED(b) && IS_ALIGNED(c) && IS_ALIGNED(d));
  p.a = compressed_form(p.a, a), p.b.values = b, p.c.values = c, p.d.values = d;
  p.alpha = *(const float *)alpha, p.beta = *(const float *)beta, p.workspace = workspace;
  return queue_on(stream_count ? *streams : NULL, multiply, duplicate(&p, sizeof p));
}
