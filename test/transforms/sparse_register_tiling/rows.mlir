// RUN: sparse-opt %s --sparse-register-tiling --canonicalize --verify-semantics 2>&1 | FileCheck %s

// CHECK-LABEL: func.func @new_row
// CHECK-NOT:     memref.store
// CHECK:         scf.for {{.*}} step %c32
// CHECK-NEXT:      vector.broadcast %arg1
// CHECK-NEXT:      %[[TILE:.*]] = scf.for {{.*}} -> (vector<32xf64>)
// CHECK:           vector.store %[[TILE]]
// CHECK:         scf.if
// CHECK:           vector<16xf64>
// CHECK:         scf.if
// CHECK:           vector<8xf64>
// CHECK:         scf.if
// CHECK:           vector.maskedstore
func.func @new_row(%a: memref<?x?xf64>, %x: f64) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %a, %c0 : memref<?x?xf64>
  %n = memref.dim %a, %c1 : memref<?x?xf64>
  %out = memref.alloc(%n) : memref<?xf64>
  scf.for %k = %c0 to %n step %c1 {
    memref.store %x, %out[%k] : memref<?xf64>
  }
  scf.for %p = %c0 to %m step %c1 {
    scf.for %k = %c0 to %n step %c1 {
      %0 = memref.load %out[%k] : memref<?xf64>
      %1 = memref.load %a[%p, %k] : memref<?x?xf64>
      %2 = arith.maximumf %0, %1 : f64
      memref.store %2, %out[%k] : memref<?xf64>
    } {"Emitted from" = "linalg.generic"}
  } {"Emitted from" = "linalg.generic"}
  return %out : memref<?xf64>
}

// CHECK-LABEL: func.func @block_of_arguments
// CHECK:         memref.extract_aligned_pointer_as_index %arg1
// CHECK:         memref.extract_aligned_pointer_as_index %arg0
// CHECK:         scf.if
// CHECK:           scf.for {{.*}} -> (vector<5xi32>, vector<5xi32>)
// CHECK:         } else {
// CHECK-NOT:       vector
// CHECK:           memref.store
func.func @block_of_arguments(%a: memref<3x5xi32>, %out: memref<3x5xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  scf.for %p = %c0 to %c3 step %c1 {
    scf.for %r = %c0 to %c2 step %c1 {
      %row = arith.addi %r, %c1 : index
      scf.for %k = %c0 to %c5 step %c1 {
        %0 = memref.load %out[%row, %k] : memref<3x5xi32>
        %1 = memref.load %a[%p, %k] : memref<3x5xi32>
        %2 = arith.addi %0, %1 : i32
        memref.store %2, %out[%row, %k] : memref<3x5xi32>
      } {"Emitted from" = "linalg.generic"}
    } {"Emitted from" = "linalg.generic"}
  } {"Emitted from" = "linalg.generic"}
  return
}

func.func @passes_one_buffer_twice(%a: memref<3x5xi32>) {
  call @block_of_arguments(%a, %a) : (memref<3x5xi32>, memref<3x5xi32>) -> ()
  return
}

// CHECK-LABEL: func.func @left_alone
// CHECK-NOT:     vector
// CHECK:         return
func.func @left_alone(%out: memref<3x3xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %p = %c0 to %c3 step %c1 {
    scf.for %k = %c0 to %c3 step %c1 {
      %0 = memref.load %out[%c1, %k] : memref<3x3xi32>
      %any_row = memref.load %out[%p, %k] : memref<3x3xi32>
      %1 = arith.addi %0, %any_row : i32
      memref.store %1, %out[%c1, %k] : memref<3x3xi32>
    } {"Emitted from" = "linalg.generic"}
  } {"Emitted from" = "linalg.generic"}
  scf.for %p = %c0 to %c3 step %c1 {
    scf.for %k = %c0 to %c3 step %c1 {
      %0 = memref.load %out[%c1, %k] : memref<3x3xi32>
      %odd = arith.ori %0, %x : i32
      %may_trap = arith.divui %x, %odd : i32
      memref.store %may_trap, %out[%c1, %k] : memref<3x3xi32>
    } {"Emitted from" = "linalg.generic"}
  } {"Emitted from" = "linalg.generic"}
  scf.for %p = %c0 to %c3 step %c1 {
    memref.store %x, %out[%p, %p] : memref<3x3xi32>
    scf.for %k = %c0 to %c3 step %c1 {
      %0 = memref.load %out[%c1, %k] : memref<3x3xi32>
      %1 = arith.addi %0, %0 : i32
      memref.store %1, %out[%c1, %k] : memref<3x3xi32>
    } {"Emitted from" = "linalg.generic"}
  } {"Emitted from" = "linalg.generic"}
  return
}
