// RUN: sparse-opt %s --sparse-check-allocations | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>

// CHECK-LABEL: func.func @product
// CHECK:         arith.mului_extended
// CHECK:         cf.assert %{{.*}}, "the program cannot allocate memref<?x?xf64>
// CHECK-NEXT:    memref.alloc
func.func @product(%m: index, %n: index) -> memref<?x?xf64> {
  %r = memref.alloc(%m, %n) : memref<?x?xf64>
  return %r : memref<?x?xf64>
}

// CHECK-LABEL: func.func @rows
// CHECK:         arith.cmpi ule, %arg0
// CHECK-NEXT:    cf.assert %{{.*}}, "the program cannot allocate the dense levels
func.func @rows(%m: index, %n: index) -> tensor<?x?xf64, #CSR> {
  %r = tensor.empty(%m, %n) : tensor<?x?xf64, #CSR>
  return %r : tensor<?x?xf64, #CSR>
}

// CHECK-LABEL: func.func @harmless
// CHECK-NOT:     cf.assert
func.func @harmless(%m: index, %n: index) -> (memref<8x8xf64>, tensor<?x?xf64, #DCSR>) {
  %small = memref.alloc() : memref<8x8xf64>
  %listed = tensor.empty(%m, %n) : tensor<?x?xf64, #DCSR>
  return %small, %listed : memref<8x8xf64>, tensor<?x?xf64, #DCSR>
}
