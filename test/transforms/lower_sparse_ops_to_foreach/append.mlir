// RUN: sparse-opt %s --lower-sparse-ops-to-foreach=append --verify-semantics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#CSF = #sparse_tensor.encoding<{ map = (i, j, k) -> (i : compressed, j : dense, k : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#Rows = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : dense) }>
#Tiny = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), posWidth = 8, crdWidth = 8 }>

// CHECK-LABEL: func.func @from_dense
// CHECK:         memref.realloc
// CHECK-NOT:     tensor.insert
// CHECK:         sparse_tensor.adopt
func.func @from_dense(%a: tensor<?x?x?xf64>) -> tensor<?x?x?xf64, #CSF> {
  %r = sparse_tensor.convert %a : tensor<?x?x?xf64> to tensor<?x?x?xf64, #CSF>
  return %r : tensor<?x?x?xf64, #CSF>
}

// CHECK-LABEL: func.func @joined
// CHECK:         sparse_tensor.number_of_entries %arg0
// CHECK:         sparse_tensor.number_of_entries %arg1
// CHECK-NOT:     tensor.insert
// CHECK:         sparse_tensor.adopt
func.func @joined(%a: tensor<3x5xf64, #CSR>, %b: tensor<4x5xf64, #COO>) -> tensor<7x5xf64, #Rows> {
  %r = sparse_tensor.concatenate %a, %b {dimension = 0 : index}
    : tensor<3x5xf64, #CSR>, tensor<4x5xf64, #COO> to tensor<7x5xf64, #Rows>
  return %r : tensor<7x5xf64, #Rows>
}

// CHECK-LABEL: func.func @narrow
// CHECK:         cf.assert %{{.*}}, "the coordinates of level 0 do not fit crdWidth = 8"
// CHECK:         cf.assert %{{.*}}, "the positions of level 0 do not fit posWidth = 8"
// CHECK-NOT:     tensor.insert
// CHECK:         sparse_tensor.adopt
func.func @narrow(%a: tensor<?xf64>) -> tensor<?xf64, #Tiny> {
  %r = sparse_tensor.convert %a : tensor<?xf64> to tensor<?xf64, #Tiny>
  return %r : tensor<?xf64, #Tiny>
}
