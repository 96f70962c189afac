// RUN: sparse-opt %s --sparse-dense-to-grid --cse --canonicalize --sparse-forward-fills --verify-semantics 2>&1 | FileCheck %s

// CHECK-LABEL: func.func @each_once
// CHECK:         memref.alloc
// CHECK-NEXT:    scf.parallel
// CHECK-NEXT:      scf.for {{.*}} iter_args(%{{.*}} = %arg2)
func.func @each_once(%a: memref<3x4xi32>, %b: memref<4x5xi32>, %x: i32) -> memref<3x5xi32> {
  %out = memref.alloc() : memref<3x5xi32>
  linalg.fill ins(%x : i32) outs(%out : memref<3x5xi32>)
  linalg.matmul ins(%a, %b : memref<3x4xi32>, memref<4x5xi32>) outs(%out : memref<3x5xi32>)
  return %out : memref<3x5xi32>
}

// CHECK-LABEL: func.func @not_all
// CHECK:         memref.store %arg0
// CHECK:         memref.store %arg1
func.func @not_all(%x: i32, %y: i32) -> memref<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %out = memref.alloc() : memref<4xi32>
  linalg.fill ins(%x : i32) outs(%out : memref<4xi32>)
  scf.parallel (%i) = (%c0) to (%c3) step (%c1) {
    memref.store %y, %out[%i] : memref<4xi32>
  }
  return %out : memref<4xi32>
}

// CHECK-LABEL: func.func @twice
// CHECK:         memref.store %arg0
// CHECK:         memref.load
func.func @twice(%x: i32) -> memref<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %out = memref.alloc() : memref<4xi32>
  linalg.fill ins(%x : i32) outs(%out : memref<4xi32>)
  scf.for %round = %c0 to %c2 step %c1 {
    scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
      %0 = memref.load %out[%i] : memref<4xi32>
      %1 = arith.addi %0, %0 : i32
      memref.store %1, %out[%i] : memref<4xi32>
    }
  }
  return %out : memref<4xi32>
}
