// RUN: sparse-opt %s --sparse-vectorization=vl=4 --cse | FileCheck %s
// RUN: sparse-opt %s --sparse-vectorization="vl=4 enable-simd-index32 enable-vla-vectorization" | FileCheck %s --check-prefix=TUNED
// RUN: not sparse-opt %s --sparse-vectorization 2>&1 | FileCheck %s --check-prefix=NO-LENGTH
// NO-LENGTH: error: {{.*}} vl=0

// CHECK-LABEL: @whole_vectors
// CHECK: scf.for %[[I:.*]] = %c0 to %c16 step %c4
// CHECK-NEXT: vector.load %arg0[%[[I]]]
// CHECK-NEXT: vector.broadcast %arg1
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: vector.store
// TUNED-LABEL: @whole_vectors
// TUNED: vector.vscale
// TUNED: vector.maskedload {{.*}} into vector<[4]xf32>
func.func @whole_vectors(%x: memref<16xf32>, %factor: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  scf.for %i = %c0 to %c16 step %c1 {
    %old = memref.load %x[%i] : memref<16xf32>
    %new = arith.mulf %old, %factor : f32
    memref.store %new, %x[%i] : memref<16xf32>
  } {"Emitted from" = "linalg.generic"}
  return
}

// CHECK-LABEL: @chained_sums
// CHECK: %[[SEED:.*]] = vector.insert %arg2
// CHECK: %[[FIRST:.*]] = scf.for {{.*}} iter_args(%[[LANES:.*]] = %[[SEED]])
// CHECK: %[[MASK:.*]] = vector.create_mask
// CHECK: arith.extui {{.*}} to vector<4xi64>
// CHECK: vector.gather
// CHECK: arith.select %[[MASK]], %{{.*}}, %[[LANES]]
// CHECK-NOT: vector.reduction
// CHECK: scf.for {{.*}} = %[[FIRST]])
// CHECK: vector.reduction <add>
// TUNED-LABEL: @chained_sums
// TUNED: vector.gather {{.*}} vector<[4]xi32>
func.func @chained_sums(%crd: memref<?xi32>, %x: memref<?xf32>, %start: f32, %lo: index, %hi: index) -> f32 {
  %c1 = arith.constant 1 : index
  %first = scf.for %p = %lo to %hi step %c1 iter_args(%sum = %start) -> f32 {
    %narrow = memref.load %crd[%p] : memref<?xi32>
    %wide = arith.extui %narrow : i32 to i64
    %j = arith.index_cast %wide : i64 to index
    %term = memref.load %x[%j] : memref<?xf32>
    %next = arith.addf %sum, %term : f32
    scf.yield %next : f32
  } {"Emitted from" = "linalg.generic"}
  %second = scf.for %p = %lo to %hi step %c1 iter_args(%sum = %first) -> f32 {
    %term = memref.load %x[%p] : memref<?xf32>
    %next = arith.subf %sum, %term : f32
    scf.yield %next : f32
  } {"Emitted from" = "linalg.generic"}
  return %second : f32
}
