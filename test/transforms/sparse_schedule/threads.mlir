// RUN: sparse-opt %s --linalg-generalize-named-ops --sparse-schedule="optimize parallelization-strategy=any-storage-outer-loop" --sparse-reinterpret-map --sparsification --verify-semantics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#BSR = #sparse_tensor.encoding<{ map = (i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense) }>
#same = {
  indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
  iterator_types = ["parallel", "parallel"]
}

// One run claims, merges and copies chunks, and the next copies those whose place was not known.
// CHECK-LABEL: func.func @sum
// CHECK:         scf.parallel
// CHECK:           memref.atomic_rmw
// CHECK:           arith.addf
// CHECK:           memref.copy
// CHECK:         scf.parallel
// CHECK-NOT:       arith.addf
// CHECK:           memref.copy
// CHECK:         sparse_tensor.adopt
func.func @sum(%a: tensor<6x8xf64, #COO>, %b: tensor<6x8xf64, #COO>) -> tensor<6x8xf64, #COO> {
  %e = tensor.empty() : tensor<6x8xf64, #COO>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #COO>, tensor<6x8xf64, #COO>) outs(%e : tensor<6x8xf64, #COO>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.addf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #COO>
  return %r : tensor<6x8xf64, #COO>
}

// The first run counts, with no values and no bitmap, and the second fills.
// CHECK-LABEL: func.func @product
// CHECK:         scf.parallel
// CHECK-NOT:       {{arith.mulf|math.cttz}}
// CHECK:           scf.reduce
// CHECK:         scf.parallel
// CHECK:           arith.mulf
// CHECK:           math.cttz
// CHECK-NOT:       memref.realloc
// CHECK:           scf.reduce
// CHECK:         sparse_tensor.adopt
func.func @product(%a: tensor<6x8xf64, #CSR>, %b: tensor<8x70xf64, #CSR>) -> tensor<6x70xf64, #CSR> {
  %e = tensor.empty() : tensor<6x70xf64, #CSR>
  %r = linalg.matmul ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<8x70xf64, #CSR>) outs(%e : tensor<6x70xf64, #CSR>) -> tensor<6x70xf64, #CSR>
  return %r : tensor<6x70xf64, #CSR>
}

// CHECK-LABEL: func.func @stored_rows
// CHECK-COUNT-2: scf.parallel
// CHECK-NOT:       {{arith.mulf|math.cttz}}
// CHECK:           scf.reduce
// CHECK:         scf.parallel
// CHECK:           arith.mulf
// CHECK:           math.cttz
// CHECK-NOT:       memref.realloc
// CHECK:           scf.reduce
// CHECK:         sparse_tensor.adopt
func.func @stored_rows(%a: tensor<6x8xf64, #DCSR>, %b: tensor<8x70xf64, #DCSR>) -> tensor<6x70xf64, #DCSR> {
  %e = tensor.empty() : tensor<6x70xf64, #DCSR>
  %r = linalg.matmul ins(%a, %b : tensor<6x8xf64, #DCSR>, tensor<8x70xf64, #DCSR>) outs(%e : tensor<6x70xf64, #DCSR>) -> tensor<6x70xf64, #DCSR>
  return %r : tensor<6x70xf64, #DCSR>
}

// CHECK-LABEL: func.func @blocks
// CHECK-NOT:     sparse_tensor.convert
// CHECK:         scf.parallel
// CHECK-NOT:       {{arith.mulf|math.cttz}}
// CHECK:           scf.reduce
// CHECK:         scf.parallel
// CHECK:           arith.mulf
// CHECK:           math.cttz
// CHECK-NOT:       memref.realloc
// CHECK:           scf.reduce
// CHECK:         sparse_tensor.adopt
func.func @blocks(%a: tensor<6x8xf64, #BSR>, %b: tensor<8x70xf64, #BSR>) -> tensor<6x70xf64, #BSR> {
  %e = tensor.empty() : tensor<6x70xf64, #BSR>
  %r = linalg.matmul ins(%a, %b : tensor<6x8xf64, #BSR>, tensor<8x70xf64, #BSR>) outs(%e : tensor<6x70xf64, #BSR>) -> tensor<6x70xf64, #BSR>
  return %r : tensor<6x70xf64, #BSR>
}
