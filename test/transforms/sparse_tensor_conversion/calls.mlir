// RUN: sparse-opt %s --sparse-tensor-conversion --split-input-file --verify-diagnostics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>

// CHECK-LABEL: func.func @fill(%arg0: index, %arg1: f64) -> !llvm.ptr
// CHECK: %[[T:.*]] = call @newSparseTensor(
// CHECK: memref.alloca() : memref<f64>
// CHECK: scf.for
// CHECK-NOT: memref.alloca
// CHECK: func.call @lexInsertF64(
// CHECK: call @endLexInsert(
func.func @fill(%n: index, %x: f64) -> tensor<?x?xf64, #CSR> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %empty = tensor.empty(%n, %n) : tensor<?x?xf64, #CSR>
  %full = scf.for %i = %c0 to %n step %c1 iter_args(%t = %empty) -> tensor<?x?xf64, #CSR> {
    %next = tensor.insert %x into %t[%i, %i] : tensor<?x?xf64, #CSR>
    scf.yield %next : tensor<?x?xf64, #CSR>
  }
  %r = sparse_tensor.load %full hasInserts : tensor<?x?xf64, #CSR>
  return %r : tensor<?x?xf64, #CSR>
}

// CHECK-LABEL: @arrays
// CHECK: call @sparsePositions0(%arg0, %c1)
// CHECK: call @sparseValuesF64(%arg0)
// CHECK: call @delSparseTensor(%arg0)
func.func @arrays(%a: tensor<4x4xf64, #CSR>) -> (memref<?xindex>, index) {
  %p = sparse_tensor.positions %a {level = 1 : index} : tensor<4x4xf64, #CSR> to memref<?xindex>
  %n = sparse_tensor.number_of_entries %a : tensor<4x4xf64, #CSR>
  bufferization.dealloc_tensor %a : tensor<4x4xf64, #CSR>
  return %p, %n : memref<?xindex>, index
}

// CHECK-LABEL: @row_of_coo
// CHECK-NOT: expInsert
// CHECK: call @stdSortI64(
// CHECK: func.call @lexInsertF64(
// CHECK: memref.dealloc
func.func @row_of_coo(%a: tensor<4x4xf64, #COO>, %i: index) -> tensor<4x4xf64, #COO> {
  %v, %f, %added, %n = sparse_tensor.expand %a : tensor<4x4xf64, #COO> to memref<?xf64>, memref<?xi1>, memref<?xindex>
  %r = sparse_tensor.compress %v, %f, %added, %n into %a[%i] : memref<?xf64>, memref<?xi1>, memref<?xindex>, tensor<4x4xf64, #COO>
  return %r : tensor<4x4xf64, #COO>
}

// -----

#List = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
func.func @mask() -> tensor<4xi1, #List> {
  // expected-error@+1 {{elements of type i1, which the runtime library lacks; use enable-runtime-library=false}}
  %r = tensor.empty() : tensor<4xi1, #List>
  return %r : tensor<4xi1, #List>
}

// -----

#List = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
func.func @too_early(%a: tensor<4xf32, #List>) -> tensor<4xf32> {
  // expected-error@+1 {{--lower-sparse-ops-to-foreach first}}
  %r = sparse_tensor.convert %a : tensor<4xf32, #List> to tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// Any mix of widths can be read from a tensor that was made elsewhere.
#Mixed = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), posWidth = 32, crdWidth = 16 }>
// CHECK-LABEL: func.func @read_mixed_widths(
// CHECK: call @sparseCoordinates16(
func.func @read_mixed_widths(%t: tensor<4xi32, #Mixed>) -> memref<?xi16> {
  %r = sparse_tensor.coordinates %t {level = 0 : index} : tensor<4xi32, #Mixed> to memref<?xi16>
  return %r : memref<?xi16>
}

// -----

#Mixed = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), posWidth = 32, crdWidth = 16 }>
func.func @make_mixed_widths() -> tensor<4xi32, #Mixed> {
  // expected-error@+1 {{of different widths, which the runtime library lacks}}
  %r = tensor.empty() : tensor<4xi32, #Mixed>
  return %r : tensor<4xi32, #Mixed>
}
