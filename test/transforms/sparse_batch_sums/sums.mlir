// RUN: sparse-opt %s --sparse-batch-sums --verify-semantics 2>&1 | FileCheck %s

// CHECK-LABEL: func.func @scaled
// CHECK:         scf.for %[[P:.*]] = %c0 to %[[WHOLE:.*]] step %c4 iter_args
// CHECK-COUNT-4:   vector.load %arg1
// CHECK-NOT:       vector.reduction
// CHECK:           %[[FACTORS:.*]] = vector.load %arg0[%[[P]]] : memref<11xf64>, vector<4xf64>
// CHECK-NEXT:      arith.mulf %[[FACTORS]]
// CHECK:           vector.store %{{.*}}, %alloc[%[[P]]] : memref<11xf64>, vector<4xf64>
// CHECK:         vector.reduction <and>
// CHECK:         scf.if
// CHECK-NEXT:      scf.for %{{.*}} = %c0 to %[[WHOLE]] step %c1
// CHECK:         scf.for %{{.*}} = %[[WHOLE]] to %c11 step %c1
func.func @scaled(%a: memref<11xf64>, %rows: memref<11x16xf64>, %x: f64) -> memref<11xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c11 = arith.constant 11 : index
  %out = memref.alloc() : memref<11xf64>
  scf.for %p = %c0 to %c11 step %c1 {
    %0 = memref.load %a[%p] : memref<11xf64>
    %1 = vector.broadcast %0 : f64 to vector<16xf64>
    %2 = vector.load %rows[%p, %c0] : memref<11x16xf64>, vector<16xf64>
    %3 = arith.mulf %1, %2 : vector<16xf64>
    %4 = vector.reduction <add>, %3, %x fastmath<reassoc> : vector<16xf64> into f64
    memref.store %4, %out[%p] : memref<11xf64>
  } {"Emitted from" = "linalg.generic"}
  return %out : memref<11xf64>
}

// Neither a square nor a term is a factor.
// CHECK-LABEL: func.func @unscaled
// CHECK:         step %c4 {
// CHECK:           vector.shuffle
// CHECK-NOT:     scf.if
// CHECK:         return
func.func @unscaled(%a: memref<9xf32>, %b: memref<9xf32>, %row: vector<4xf32>) -> memref<9xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %out = memref.alloc() : memref<9xf32>
  scf.for %p = %c0 to %c9 step %c1 {
    %0 = memref.load %a[%p] : memref<9xf32>
    %1 = vector.broadcast %0 : f32 to vector<4xf32>
    %2 = memref.load %b[%p] : memref<9xf32>
    %3 = vector.broadcast %2 : f32 to vector<4xf32>
    %4 = arith.addf %3, %row : vector<4xf32>
    %5 = arith.mulf %1, %4 : vector<4xf32>
    %6 = arith.mulf %1, %5 : vector<4xf32>
    %7 = vector.reduction <add>, %6 fastmath<reassoc> : vector<4xf32> into f32
    memref.store %7, %out[%p] : memref<9xf32>
  } {"Emitted from" = "linalg.generic"}
  return %out : memref<9xf32>
}

// CHECK-LABEL: func.func @left_alone
// CHECK-NOT:     vector.shuffle
// CHECK:         return
func.func @left_alone(%a: memref<8xf64>, %row: vector<8xf64>) -> memref<8xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %p = %c0 to %c8 step %c1 {
    %earlier_results = vector.load %a[%c0] : memref<8xf64>, vector<8xf64>
    %0 = vector.reduction <add>, %earlier_results fastmath<reassoc> : vector<8xf64> into f64
    memref.store %0, %a[%p] : memref<8xf64>
  } {"Emitted from" = "linalg.generic"}
  %out = memref.alloc() : memref<8xf64>
  scf.for %p = %c0 to %c8 step %c1 {
    %in_order = vector.reduction <add>, %row : vector<8xf64> into f64
    memref.store %in_order, %out[%p] : memref<8xf64>
  } {"Emitted from" = "linalg.generic"}
  return %out : memref<8xf64>
}
