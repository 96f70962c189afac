// RUN: sparse-opt %s --sparse-vectorize-sums --verify-semantics 2>&1 | FileCheck %s

// CHECK-LABEL: func.func @dot
// CHECK:         scf.for {{.*}} step %c16
// CHECK:           vector.load %arg0{{.*}} vector<16xf64>
// CHECK:         scf.if
// CHECK:           %[[MASK:.*]] = vector.create_mask
// CHECK:           vector.maskedload
// CHECK:           arith.select %[[MASK]]
// CHECK:         vector.reduction <add>, %{{.*}}, %arg2 fastmath<reassoc,contract>
// CHECK:         arith.select %{{.*}}, %true, %false
func.func @dot(%a: memref<2x37xf64>, %b: memref<40xf32>, %x: f64) -> (f64, i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 37 : index
  %true = arith.constant true
  %false = arith.constant false
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x, %ran = %false) -> (f64, i1) {
    %0 = memref.load %a[%c1, %i] : memref<2x37xf64>
    %next = arith.addi %i, %c1 : index
    %1 = memref.load %b[%next] : memref<40xf32>
    %2 = arith.extf %1 : f32 to f64
    %3 = arith.mulf %0, %2 : f64
    %4 = arith.addf %3, %x : f64
    %5 = arith.addf %s, %4 : f64
    scf.yield %5, %true : f64, i1
  } {"Emitted from" = "linalg.generic"}
  return %r#0, %r#1 : f64, i1
}

// CHECK-LABEL: func.func @held_row
// CHECK:         scf.if
// CHECK:           %[[ROW:.*]] = vector.load %arg0[%c1, %c0] : memref<3x20xf64>, vector<20xf64>
// CHECK-NEXT:      scf.for
// CHECK-NOT:         scf.for
// CHECK:             arith.mulf %[[ROW]]
// CHECK:         } else {
// CHECK:           step %c16
// The second nest overwrites the row.
// CHECK-NOT:     vector<20xf64>
// CHECK:         return
func.func @held_row(%a: memref<3x20xf64>, %x: f64) -> memref<3xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %n = arith.constant 20 : index
  %out = memref.alloc() : memref<3xf64>
  scf.for %j = %c0 to %c3 step %c1 {
    %dot = scf.for %k = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
      %0 = memref.load %a[%c1, %k] : memref<3x20xf64>
      %1 = memref.load %a[%j, %k] : memref<3x20xf64>
      %2 = arith.mulf %0, %1 : f64
      %3 = arith.addf %s, %2 : f64
      scf.yield %3 : f64
    } {"Emitted from" = "linalg.generic"}
    memref.store %dot, %out[%j] : memref<3xf64>
  } {"Emitted from" = "linalg.generic"}
  scf.for %j = %c0 to %c3 step %c1 {
    %sum = scf.for %k = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
      %0 = memref.load %a[%c1, %k] : memref<3x20xf64>
      %1 = arith.addf %s, %0 : f64
      scf.yield %1 : f64
    } {"Emitted from" = "linalg.generic"}
    memref.store %sum, %a[%c1, %j] : memref<3x20xf64>
  } {"Emitted from" = "linalg.generic"}
  return %out : memref<3xf64>
}

// A row of unknown length is held in four masked registers.
// CHECK-LABEL: func.func @held_pieces
// CHECK-COUNT-4: vector.maskedload %arg0[%c1, %{{.*}} into vector<8xf64>
// CHECK-NEXT:    scf.for
// CHECK-COUNT-4:   vector.maskedload
// CHECK:           vector.reduction <add>, %{{.*}} : vector<8xf64> into f64
func.func @held_pieces(%a: memref<3x?xf64>, %x: f64) -> memref<3xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %n = memref.dim %a, %c1 : memref<3x?xf64>
  %out = memref.alloc() : memref<3xf64>
  scf.for %j = %c0 to %c3 step %c1 {
    %dot = scf.for %k = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
      %0 = memref.load %a[%c1, %k] : memref<3x?xf64>
      %1 = memref.load %a[%j, %k] : memref<3x?xf64>
      %2 = arith.mulf %0, %1 : f64
      %3 = arith.addf %s, %2 : f64
      scf.yield %3 : f64
    } {"Emitted from" = "linalg.generic"}
    memref.store %dot, %out[%j] : memref<3xf64>
  } {"Emitted from" = "linalg.generic"}
  return %out : memref<3xf64>
}

// CHECK-LABEL: func.func @left_alone
// CHECK-NOT:     vector
// CHECK:         return
func.func @left_alone(%a: memref<9x9xf64>, %b: memref<9xf64, strided<[2]>>, %x: f64) -> (f64, f64, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 9 : index
  %column = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
    %0 = memref.load %a[%i, %c0] : memref<9x9xf64>
    %1 = arith.addf %s, %0 : f64
    scf.yield %1 : f64
  } {"Emitted from" = "linalg.generic"}
  %strided = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
    %0 = memref.load %b[%i] : memref<9xf64, strided<[2]>>
    %1 = arith.addf %s, %0 : f64
    scf.yield %1 : f64
  } {"Emitted from" = "linalg.generic"}
  %stores = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
    %0 = memref.load %a[%c0, %i] : memref<9x9xf64>
    memref.store %x, %a[%c1, %i] : memref<9x9xf64>
    %1 = arith.addf %s, %0 : f64
    scf.yield %1 : f64
  } {"Emitted from" = "linalg.generic"}
  return %column, %strided, %stores : f64, f64, f64
}
