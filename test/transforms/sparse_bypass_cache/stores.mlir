// RUN: sparse-opt %s --sparse-bypass-cache="least-bytes=0" --verify-semantics 2>&1 | FileCheck %s
// RUN: sparse-opt %s --sparse-bypass-cache="least-bytes=0" --convert-to-llvm | FileCheck %s --check-prefix=LLVM

// Every other row starts a cache line.
// CHECK-LABEL: func.func @rows
// CHECK:         arith.remui %{{.*}}, %c8
// CHECK:         scf.if
// CHECK-NEXT:      vector.store {{.*}} {alignment = 64 : i64, nontemporal = true}
// CHECK-NEXT:    } else {
// CHECK-NEXT:      vector.store %arg0, %alloc[%{{.*}}, %c0] : memref<4x12xf64>
// LLVM-LABEL:  llvm.func @rows
// LLVM:          llvm.store {{.*}} {alignment = 64 : i64, nontemporal} : vector<8xf64>
func.func @rows(%tile: vector<8xf64>) -> vector<8xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %out = memref.alloc() {alignment = 64} : memref<4x12xf64>
  scf.for %i = %c0 to %c4 step %c1 {
    vector.store %tile, %out[%i, %c0] : memref<4x12xf64>, vector<8xf64>
  } {"Emitted from" = "linalg.generic"}
  %row = vector.load %out[%c1, %c0] : memref<4x12xf64>, vector<8xf64>
  return %row : vector<8xf64>
}

// CHECK-LABEL: func.func @left_alone
// CHECK-NOT:     nontemporal
// CHECK:         return
func.func @left_alone(%tile: vector<8xf64>, %half: vector<4xf64>, %argument: memref<8xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %unaligned = memref.alloc() : memref<8xf64>
  %narrow = memref.alloc() {alignment = 64} : memref<8xf64>
  %read = memref.alloc() {alignment = 64} : memref<8xf64>
  scf.for %i = %c0 to %c1 step %c1 {
    vector.store %tile, %unaligned[%c0] : memref<8xf64>, vector<8xf64>
    vector.store %half, %narrow[%c0] : memref<8xf64>, vector<4xf64>
    vector.store %tile, %read[%c0] : memref<8xf64>, vector<8xf64>
    %0 = vector.load %read[%c0] : memref<8xf64>, vector<8xf64>
    vector.store %0, %argument[%c0] : memref<8xf64>, vector<8xf64>
  } {"Emitted from" = "linalg.generic"}
  return
}
