// RUN: sparse-opt %s --mlir-print-op-generic | sparse-opt --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: func.func @maps
// CHECK-NEXT: %0 = affine.apply affine_map<(d0)[s0] -> (d0 * 2 + s0)>(%arg0)[%arg1] {tag}
// CHECK-NEXT: %1 = affine.min affine_map<()[s0] -> (s0, 8)>()[%0]
// CHECK-NEXT: %2 = affine.max affine_map<(d0) -> (-d0, 0)>(%1)
// CHECK-NEXT: %3 = affine.linearize_index disjoint [%0, %1] by (4, %arg1) : index
// CHECK-NEXT: %4:3 = affine.delinearize_index %3 into (%arg1, 8) : index, index, index
func.func @maps(%i: index, %n: index) {
  %a = affine.apply affine_map<(i)[n] -> (2 * i + n)>(%i)[%n] {tag}
  %b = affine.min affine_map<()[n] -> (n, 8)>()[%a]
  %c = affine.max affine_map<(i) -> (0 - i, 0)>(%b)[]
  %d = affine.linearize_index disjoint [%a, %b] by (4, %n) : index
  %e:3 = affine.delinearize_index %d into (%n, 8) : index, index, index
  return
}

// CHECK-LABEL: func.func @loops
// CHECK-NEXT: affine.for %arg3 = -2 to %arg1 step 2 {
// CHECK-NEXT:   affine.for %arg4 = max affine_map<(d0) -> (d0, 0)>(%arg3) to affine_map<()[s0] -> (s0 + 1)>()[%arg1] {
// CHECK-NEXT:     affine.if affine_set<(d0) : (d0 - 1 >= 0)>(%arg4) {
// CHECK-NEXT:       affine.store %arg2, %arg0[%arg4 - 1, -(%arg3 floordiv 2) + symbol(%arg1)] : memref<?x?xf32>
// CHECK-NEXT:     }
// CHECK-NEXT:   } {tag}
// CHECK:      %0 = affine.for %arg3 = 0 to 4 iter_args(%arg4 = %arg2) -> (f32) {
// CHECK-NEXT:   %1 = affine.if affine_set<(d0)[s0] : (d0 - s0 == 0)>(%arg3)[%arg1] -> f32 {
// CHECK-NEXT:     %2 = affine.load %arg0[%arg3, 0] : memref<?x?xf32>
// CHECK-NEXT:     affine.yield %2 : f32
// CHECK-NEXT:   } else {
func.func @loops(%m: memref<?x?xf32>, %n: index, %x: f32) {
  affine.for %i = -2 to %n step 2 {
    affine.for %j = max affine_map<(i) -> (i, 0)>(%i) to affine_map<()[n] -> (n + 1)>()[%n] {
      affine.if affine_set<(j) : (j >= 1)>(%j) {
        affine.store %x, %m[%j - 1, symbol(%n) - %i floordiv 2] : memref<?x?xf32>
      }
    } {tag}
  }
  %r = affine.for %i = 0 to 4 iter_args(%last = %x) -> f32 {
    %v = affine.if affine_set<(i)[n] : (i == n)>(%i)[%n] -> f32 {
      %w = affine.load %m[%i, 0] : memref<?x?xf32>
      affine.yield %w : f32
    } else {
      affine.yield %last : f32
    }
    affine.yield %v : f32
  }
  return
}
