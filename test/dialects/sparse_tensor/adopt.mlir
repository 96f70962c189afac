// RUN: sparse-opt %s --split-input-file --verify-diagnostics --sparse-tensor-codegen --canonicalize | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

// The positions tell how much of each buffer is in use, and the buffers go with the tensor.
// CHECK-LABEL: func.func @owned
// CHECK-SAME:    %[[POS:.*]]: memref<?xindex>, %[[CRD:.*]]: memref<?xindex>, %[[VAL:.*]]: memref<?xf32>, %[[N:.*]]: index)
// CHECK:         %[[COUNT:.*]] = memref.load %[[POS]][%[[N]]]
// CHECK:         memref.dealloc %[[POS]]
// CHECK-NEXT:    memref.dealloc %[[CRD]]
// CHECK-NEXT:    memref.dealloc %[[VAL]]
// CHECK-NEXT:    return %[[COUNT]]
func.func @owned(%pos: memref<?xindex>, %crd: memref<?xindex>, %val: memref<?xf32>, %n: index) -> index {
  %t = sparse_tensor.adopt %pos, %crd, %val, %n, %n
    : memref<?xindex>, memref<?xindex>, memref<?xf32>, index, index to tensor<?x?xf32, #CSR>
  %count = sparse_tensor.number_of_entries %t : tensor<?x?xf32, #CSR>
  bufferization.dealloc_tensor %t : tensor<?x?xf32, #CSR>
  return %count : index
}

// -----

#Batches = #sparse_tensor.encoding<{ map = (i, j) -> (i : batch, j : compressed) }>

// CHECK-LABEL: func.func @told
// CHECK-SAME:    %[[N:[^:]*]]: index)
// CHECK-NOT:     memref.load
// CHECK:         return %[[N]]
func.func @told(%pos: memref<3x?xindex>, %crd: memref<3x?xindex>, %val: memref<3x?xf32>, %n: index) -> index {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %t = sparse_tensor.adopt %pos, %crd, %val, %c3, %c3, %c2, %n, %n
    : memref<3x?xindex>, memref<3x?xindex>, memref<3x?xf32>, index, index, index, index, index
    to tensor<3x3xf32, #Batches>
  %count = sparse_tensor.number_of_entries %t : tensor<3x3xf32, #Batches>
  return %count : index
}

// -----

#Vector = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

func.func @no_positions(%crd: memref<?xindex>, %val: memref<?xf32>, %n: index) {
  // expected-error @below {{needs the operands (memref<?xindex>, memref<?xindex>, memref<?xf32>, index)}}
  %t = sparse_tensor.adopt %crd, %val, %n : memref<?xindex>, memref<?xf32>, index to tensor<?xf32, #Vector>
  return
}
