// RUN: sparse-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map -o %t
// RUN: sparse-opt %t --sparsification=parallelization-strategy=dense-outer-loop | FileCheck %s --check-prefix=BOTH
// RUN: sparse-opt %t --sparsification=parallelization-strategy=any-storage-outer-loop | FileCheck %s --check-prefix=OUTER
// RUN: sparse-opt %t --sparsification=parallelization-strategy=dense-any-loop | FileCheck %s --check-prefix=DENSE
// RUN: sparse-opt %t --sparsification=parallelization-strategy=any-storage-any-loop | FileCheck %s --check-prefix=ANY
// RUN: sparse-opt %t --sparsification=sparse-emit-strategy=sparse-iterator | FileCheck %s --check-prefix=ITERATE
// RUN: sparse-opt %t --sparsification=sparse-emit-strategy=debug-interface --allow-unregistered-dialect | FileCheck %s --check-prefix=DEBUG

#Rows = #sparse_tensor.encoding<{map = (i, j) -> (i : compressed, j : dense)}>
#CSR = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#CSC = #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed)}>

// BOTH-LABEL:      @rows
// BOTH-NOT:        scf.parallel
// BOTH-LABEL:      @dense_rows
// BOTH:            scf.parallel
// BOTH:              scf.for

// OUTER-LABEL:     @rows
// OUTER:           scf.parallel
// OUTER:             scf.for

// DENSE-LABEL:     @rows
// DENSE:           scf.for
// DENSE:             scf.parallel {{.*}} init
// DENSE:               scf.reduce.return

// ANY-LABEL:       @rows
// ANY:             scf.parallel
// ANY:               scf.parallel {{.*}} init

// ITERATE-LABEL:   @rows
// ITERATE:         sparse_tensor.iterate %[[ROW:.*]] in
// ITERATE:           sparse_tensor.extract_iteration_space %arg0 at %[[ROW]] lvls = 1
// ITERATE:           sparse_tensor.iterate %[[ENTRY:.*]] in {{.*}} iter_args
// ITERATE:             sparse_tensor.extract_value %arg0 at %[[ENTRY]]

// DEBUG-LABEL:     @rows
// DEBUG:           "trivial<compressed[0,0]>.begin"
// DEBUG:             "trivial<compressed[0,0]>.not_end"
// DEBUG:             "trivial<compressed[0,0]>.deref"
// DEBUG:               "trivial<dense[0,1]>.locate"
// DEBUG:             "trivial<compressed[0,0]>.next"
func.func @rows(%a: tensor<8x8xf32, #Rows>, %x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.matvec ins(%a, %x : tensor<8x8xf32, #Rows>, tensor<8xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// All columns add to the same rows, so their loop stays serial.
// OUTER-LABEL:     @columns
// OUTER-NOT:       scf.parallel
// ANY-LABEL:       @columns
// ANY-NOT:         scf.parallel
// ANY:             scf.for
// ANY:               scf.parallel
func.func @columns(%a: tensor<8x8xf32, #CSC>, %x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.matvec ins(%a, %x : tensor<8x8xf32, #CSC>, tensor<8xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// OUTER-LABEL:     @dense_rows
func.func @dense_rows(%a: tensor<8x8xf32, #CSR>, %x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.matvec ins(%a, %x : tensor<8x8xf32, #CSR>, tensor<8xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// No iterate op can say "every index".
// ITERATE-LABEL:   @with_dense
// ITERATE-NOT:     sparse_tensor.iterate
// ITERATE:         scf.while
func.func @with_dense(%a: tensor<8x8xf32, #Rows>, %b: tensor<8x8xf32>, %x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = linalg.add ins(%a, %b : tensor<8x8xf32, #Rows>, tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}
