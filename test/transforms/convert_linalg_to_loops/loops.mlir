// RUN: sparse-opt %s --convert-linalg-to-loops | FileCheck %s

// CHECK-LABEL: @convolution
// CHECK: scf.for %[[I:.*]] = %c0 to %dim
// CHECK-NEXT: scf.for %[[K:.*]] = %c0 to %c3
// CHECK-NEXT: %[[AT:.*]] = affine.apply #map(%[[I]], %[[K]])
// CHECK-NEXT: memref.load %arg0[%[[AT]]]
// CHECK: memref.store {{.*}}, %arg2[%[[I]]]
func.func @convolution(%a: memref<?xf32>, %b: memref<3xf32>, %c: memref<?xf32>) {
  linalg.conv_1d ins(%a, %b : memref<?xf32>, memref<3xf32>) outs(%c : memref<?xf32>)
  return
}

// CHECK-LABEL: @index
// CHECK: scf.for %[[I:.*]] = %c0 to %c4
// CHECK-NEXT: memref.store %[[I]], %arg0[%[[I]]]
func.func @index(%a: memref<4xindex>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%a : memref<4xindex>) {
  ^bb0(%o: index):
    %i = linalg.index 0 : index
    linalg.yield %i : index
  }
  return
}

// CHECK-LABEL: @no_loops
// CHECK-NEXT: memref.store %arg0, %arg1[]
// CHECK-NEXT: linalg.fill
func.func @no_loops(%x: f32, %m: memref<f32>, %t: tensor<4xf32>) -> tensor<4xf32> {
  linalg.fill ins(%x : f32) outs(%m : memref<f32>)
  %0 = linalg.fill ins(%x : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
