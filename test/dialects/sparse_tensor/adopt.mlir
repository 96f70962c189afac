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

#Vector = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

func.func @no_positions(%crd: memref<?xindex>, %val: memref<?xf32>, %n: index) {
  // expected-error @below {{needs the operands (memref<?xindex>, memref<?xindex>, memref<?xf32>, index)}}
  %t = sparse_tensor.adopt %crd, %val, %n : memref<?xindex>, memref<?xf32>, index to tensor<?xf32, #Vector>
  return
}
