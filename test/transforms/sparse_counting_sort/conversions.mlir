// RUN: sparse-opt %s --sparse-counting-sort --verify-semantics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
#Tiny = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed), posWidth = 8 }>
#List = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique, nonordered), j : singleton(nonordered)) }>
#CSF = #sparse_tensor.encoding<{ map = (i, j, k) -> (i : compressed, j : compressed, k : compressed) }>
#KIJ = #sparse_tensor.encoding<{ map = (i, j, k) -> (k : compressed, i : compressed, j : compressed) }>

// One round, whose arrays become the result; the columns' counters need no test.
// CHECK-LABEL: func.func @transpose
// CHECK-NOT:     scf.if
// CHECK:         linalg.fill
// CHECK-NOT:     linalg.fill
// CHECK:           memref.prefetch %{{.*}}, write, locality<3>, data : memref<?xindex>
// CHECK-NOT:     memref.load %{{.*}} : memref<?xf32>
// CHECK:         sparse_tensor.adopt
// CHECK-NOT:     sparse_tensor.convert
func.func @transpose(%a: tensor<?x?xf64, #CSR>) -> tensor<?x?xf32, #CSC> {
  %r = sparse_tensor.convert %a : tensor<?x?xf64, #CSR> to tensor<?x?xf32, #CSC>
  return %r : tensor<?x?xf32, #CSC>
}

// CHECK-LABEL: func.func @duplicates
// CHECK:         %[[SHORT:.*]] = arith.cmpi ule
// CHECK:         scf.if %[[SHORT]]
// CHECK:           arith.addf
// CHECK:           sparse_tensor.adopt
// CHECK:         sparse_tensor.convert
func.func @duplicates(%a: tensor<?x?xf64, #List>) -> tensor<?x?xf64, #CSR> {
  %r = sparse_tensor.convert %a : tensor<?x?xf64, #List> to tensor<?x?xf64, #CSR>
  return %r : tensor<?x?xf64, #CSR>
}

// The source is in order by i and j, so only k is counted.
// CHECK-LABEL: func.func @rotation
// CHECK:         linalg.fill
// CHECK-NOT:     linalg.fill
// CHECK:         sparse_tensor.adopt
func.func @rotation(%a: tensor<3x4x5xi32, #CSF>) -> tensor<3x4x5xi32, #KIJ> {
  %r = sparse_tensor.convert %a : tensor<3x4x5xi32, #CSF> to tensor<3x4x5xi32, #KIJ>
  return %r : tensor<3x4x5xi32, #KIJ>
}

// CHECK-LABEL: func.func @in_order
// CHECK-NOT:     linalg.fill
// CHECK:         sparse_tensor.adopt
func.func @in_order(%a: tensor<6x8xf64, #CSR>) -> tensor<6x8xf64, #DCSR> {
  %r = sparse_tensor.convert %a : tensor<6x8xf64, #CSR> to tensor<6x8xf64, #DCSR>
  return %r : tensor<6x8xf64, #DCSR>
}

// CHECK-LABEL: func.func @may_wrap
// CHECK-NEXT:    sparse_tensor.convert
func.func @may_wrap(%a: tensor<?x?xf64, #CSR>) -> tensor<?x?xf64, #Tiny> {
  %r = sparse_tensor.convert %a : tensor<?x?xf64, #CSR> to tensor<?x?xf64, #Tiny>
  return %r : tensor<?x?xf64, #Tiny>
}
