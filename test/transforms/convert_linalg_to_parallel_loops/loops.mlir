// RUN: sparse-opt %s --convert-linalg-to-parallel-loops | FileCheck %s

// CHECK-LABEL: @product
// CHECK: scf.parallel (%[[I:.*]], %[[J:.*]]) = (%c0, %c0) to (%c2, %c4)
// CHECK-NEXT: scf.for %{{.*}} = %c0 to %c3
// CHECK: memref.store {{.*}}, %arg2[%[[I]], %[[J]]]
func.func @product(%a: memref<2x3xf32>, %b: memref<3x4xf32>, %c: memref<2x4xf32>) {
  linalg.matmul ins(%a, %b : memref<2x3xf32>, memref<3x4xf32>) outs(%c : memref<2x4xf32>)
  return
}

// Every j writes the same element, whatever its iterator is called.
// CHECK-LABEL: @mislabelled
// CHECK: scf.parallel (%{{[a-z0-9]*}}) = (%c0) to (%c2)
// CHECK-NEXT: scf.for %{{.*}} = %c0 to %c3
func.func @mislabelled(%a: memref<2x3xf32>, %b: memref<2xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
                  iterator_types = ["parallel", "parallel"]}
      ins(%a : memref<2x3xf32>) outs(%b : memref<2xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  }
  return
}
