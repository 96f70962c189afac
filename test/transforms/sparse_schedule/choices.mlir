// RUN: sparse-opt %s --linalg-generalize-named-ops --sparse-schedule --mlir-print-local-scope \
// RUN:   | FileCheck %s --check-prefixes=CHECK,LLVM
// RUN: sparse-opt %s --linalg-generalize-named-ops --mlir-print-local-scope \
// RUN:   --sparse-schedule="optimize parallelization-strategy=any-storage-outer-loop" \
// RUN:   | FileCheck %s --check-prefixes=CHECK,FAST

// Writing the schedule down changes no loop.
// RUN: sparse-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map \
// RUN:   --sparsification=parallelization-strategy=dense-any-loop > %t.plain
// RUN: sparse-opt %s --linalg-generalize-named-ops \
// RUN:   --sparse-schedule=parallelization-strategy=dense-any-loop \
// RUN:   --sparse-reinterpret-map --sparsification > %t.scheduled
// RUN: diff %t.plain %t.scheduled

!CSR = tensor<8x8xf64, #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>>
!CSC = tensor<8x8xf64, #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed)}>>
!DCSR = tensor<8x8xf64, #sparse_tensor.encoding<{map = (i, j) -> (i : compressed, j : compressed)}>>
!Rows = tensor<8x8xf64, #sparse_tensor.encoding<{map = (i, j) -> (i : compressed, j : dense)}>>
!BSR = tensor<8x8xf64, #sparse_tensor.encoding<{map = (i, j) ->
  (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense)}>>
!Dense = tensor<8x8xf64>
!Vector = tensor<8xf64>

// CHECK-LABEL: func @by_rows
// LLVM: schedule = {assembly = "store", copies = [], merges = ["branch", "branch"], order = [0, 1], parallel = []}
// FAST: order = [0, 1], parallel = [0]}
func.func @by_rows(%a: !CSR, %x: !Vector, %y: !Vector) -> !Vector {
  %r = linalg.matvec ins(%a, %x : !CSR, !Vector) outs(%y : !Vector) -> !Vector
  return %r : !Vector
}

// CHECK-LABEL: func @by_columns
// CHECK: order = [1, 0], parallel = []}
func.func @by_columns(%a: !CSC, %x: !Vector, %y: !Vector) -> !Vector {
  %r = linalg.matvec ins(%a, %x : !CSC, !Vector) outs(%y : !Vector) -> !Vector
  return %r : !Vector
}

// CHECK-LABEL: func @product
// LLVM: schedule = {assembly = "insert", copies = [], {{.*}} order = [0, 2, 1], parallel = [], workspace = "dense"}
func.func @product(%a: !CSR, %b: !CSR) -> !CSR {
  %e = tensor.empty() : !CSR
  %r = linalg.matmul ins(%a, %b : !CSR, !CSR) outs(%e : !CSR) -> !CSR
  return %r : !CSR
}

// CHECK-LABEL: func @rows_times_columns
// LLVM: copies = [], {{.*}} order = [0, 1, 2]
// FAST: copies = [{encoding = {{.*}}(d0 : dense, d1 : compressed) }>, operand = 1 : i64}], {{.*}} order = [0, 2, 1]
func.func @rows_times_columns(%a: !CSR, %b: !CSC) -> !CSR {
  %e = tensor.empty() : !CSR
  %r = linalg.matmul ins(%a, %b : !CSR, !CSC) outs(%e : !CSR) -> !CSR
  return %r : !CSR
}

// CHECK-LABEL: func @blocks
// CHECK: sparse_tensor.reinterpret_map
// CHECK: order = [0, 1, 2, 3]
func.func @blocks(%a: !BSR, %x: !Vector, %y: !Vector) -> !Vector {
  %r = linalg.matvec ins(%a, %x : !BSR, !Vector) outs(%y : !Vector) -> !Vector
  return %r : !Vector
}

// The inner loop is dense in some cases and sparse in others.
// CHECK-LABEL: func @mixed_rows
func.func @mixed_rows(%a: !DCSR, %b: !Rows) -> !Dense {
  %e = tensor.empty() : !Dense
  %r = linalg.add ins(%a, %b : !DCSR, !Rows) outs(%e : !Dense) -> !Dense
  return %r : !Dense
}

// CHECK-LABEL: func @pins_stay
// CHECK: loops = ["i", "j"], merges = {i = "branch", j = "branch"}, order = ["i", "j"], parallel = ["j"]}
func.func @pins_stay(%a: !CSR, %x: !Vector, %y: !Vector) -> !Vector {
  %r = linalg.matvec {schedule = {loops = ["i", "j"], parallel = ["j"]}}
         ins(%a, %x : !CSR, !Vector) outs(%y : !Vector) -> !Vector
  return %r : !Vector
}
