// RUN: sparse-opt %s --sparse-reinterpret-map --sparsification | FileCheck %s

#Vec = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
#total = {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}

// mlir-opt starts from the identity, and so loses what %x held.
// CHECK-LABEL: @custom_reduction
// CHECK:       %[[OLD:.*]] = memref.load %{{.*}}[] : memref<f32>
// CHECK:       scf.for {{.*}} iter_args(%{{.*}} = %[[OLD]])
// CHECK:         arith.minimumf
func.func @custom_reduction(%a: tensor<8xf32, #Vec>, %x: tensor<f32>, %most: f32) -> tensor<f32> {
  %0 = linalg.generic #total ins(%a : tensor<8xf32, #Vec>) outs(%x : tensor<f32>) {
  ^bb0(%p: f32, %old: f32):
    %1 = sparse_tensor.reduce %old, %p, %most : f32 {
    ^bb0(%l: f32, %r: f32):
      %2 = arith.minimumf %l, %r : f32
      sparse_tensor.yield %2 : f32
    }
    linalg.yield %1 : f32
  } -> tensor<f32>
  return %0 : tensor<f32>
}
