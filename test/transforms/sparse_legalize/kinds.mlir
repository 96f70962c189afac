// RUN: sparse-opt %s --sparse-legalize 2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK < %t

// The values that these rewrites give are tested in test/unit/test_legalize.py.

#SV = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!vector = tensor<8xf64, #SV>
!matrix = tensor<8x8xf64, #CSR>

// CHECK-LABEL: func @gram
// CHECK:       %[[TRANSPOSED:.*]] = sparse_tensor.convert %arg0
// CHECK:       linalg.generic {{.*}} ins(%[[TRANSPOSED]], %arg0 {{.*}}schedule = {order = [0, 2, 1]}
// CHECK:       bufferization.dealloc_tensor %[[TRANSPOSED]]
func.func @gram(%a: !matrix) -> !matrix {
  %empty = tensor.empty() : !matrix
  %r = linalg.matmul indexing_maps = [affine_map<(i, j, k) -> (k, i)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]
    ins(%a, %a : !matrix, !matrix) outs(%empty : !matrix) -> !matrix
  return %r : !matrix
}

// CHECK-LABEL: func @accumulate
// CHECK:       %[[PRODUCT:.*]] = linalg.generic {{.*}} ins(%arg0, %arg0
// CHECK:       %[[SUM:.*]] = linalg.generic {{.*}} ins(%arg1, %[[PRODUCT]]
// CHECK:       bufferization.dealloc_tensor %[[PRODUCT]]
// CHECK:       return %[[SUM]]
func.func @accumulate(%a: !matrix, %c: !matrix) -> !matrix {
  %r = linalg.matmul ins(%a, %a : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  return %r : !matrix
}

// CHECK-LABEL: func @row_maxima
// CHECK:       %[[COUNTS:.*]] = linalg.generic {{.*}} tensor<8xi64>
// CHECK:       sparse_tensor.unary
// CHECK:       %[[STORED:.*]] = linalg.generic
// CHECK:       sparse_tensor.unary
// CHECK:       linalg.generic {{.*}} ins(%[[COUNTS]] : tensor<8xi64>) outs(%[[STORED]]
// CHECK:       bufferization.dealloc_tensor %[[COUNTS]]
func.func @row_maxima(%a: !matrix, %least: tensor<8xf64>) -> tensor<8xf64> {
  %r = linalg.reduce { arith.maximumf } ins(%a : !matrix) outs(%least : tensor<8xf64>)
    dimensions = [1]
  return %r : tensor<8xf64>
}

// CHECK-LABEL: func @exp
// CHECK:       linalg.generic {{.*}}legalized
// CHECK:       math.exp %{{.*}} : f64
// CHECK:       sparse_tensor.select
// REMARK:      kinds.mlir:{{[0-9]+}}:8: remark: visits the absent entries too{{.*}}result is dense
func.func @exp(%a: !vector) -> !vector {
  %r = math.exp %a : !vector
  return %r : !vector
}

// CHECK-LABEL: func @trace
// CHECK:       sparse_tensor.foreach in %arg0
// CHECK:       %[[DIAGONAL:.*]] = sparse_tensor.load
// CHECK:       linalg.generic {{.*}} tensor<8xf64, #sparse
func.func @trace(%a: !matrix, %sum: tensor<f64>) -> tensor<f64> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> ()>],
      iterator_types = ["reduction"]} ins(%a : !matrix) outs(%sum : tensor<f64>) {
  ^bb0(%x: f64, %o: f64):
    %t = arith.addf %o, %x : f64
    linalg.yield %t : f64
  } -> tensor<f64>
  return %r : tensor<f64>
}

// CHECK-LABEL: func @element
// CHECK:       sparse_tensor.positions %arg0
// CHECK:       scf.while
// CHECK-NOT:   tensor.extract
func.func @element(%a: !matrix, %i: index) -> f64 {
  %r = tensor.extract %a[%i, %i] : !matrix
  return %r : f64
}

// CHECK-LABEL: func @rows
// CHECK:       scf.for
// CHECK:       tensor.insert
// CHECK-NOT:   reorder_coo
// CHECK:       return
func.func @rows(%a: !matrix) -> tensor<2x8xf64, #CSR> {
  %r = tensor.extract_slice %a[3, 0] [2, 8] [1, 1] : !matrix to tensor<2x8xf64, #CSR>
  return %r : tensor<2x8xf64, #CSR>
}
