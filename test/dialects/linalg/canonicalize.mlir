// RUN: sparse-opt %s --canonicalize | FileCheck %s

#CSR = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#id = affine_map<(i, j) -> (i, j)>
#copy = {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
!m = tensor<2x3xf32>
!d = tensor<?x?xf32>

// CHECK-LABEL: @identity
// CHECK-NEXT: sparse_tensor.convert %arg0
func.func @identity(%a: !m, %b: tensor<2x3xf32, #CSR>) -> tensor<2x3xf32, #CSR> {
  %0 = linalg.generic #copy ins(%a : !m) outs(%b : tensor<2x3xf32, #CSR>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  } -> tensor<2x3xf32, #CSR>
  return %0 : tensor<2x3xf32, #CSR>
}

// CHECK-LABEL: @static_sizes
// CHECK: linalg.add ins({{.*}} : tensor<2x3xf32>, tensor<2x3xf32>) outs({{.*}} : tensor<2x3xf32>)
func.func @static_sizes(%a: !m, %b: !d, %c: !d) -> !d {
  %cast = tensor.cast %a : !m to !d
  %0 = linalg.add ins(%cast, %b : !d, !d) outs(%c : !d) -> !d
  return %0 : !d
}

// CHECK-LABEL: @result_cast
// CHECK: %[[R:.*]] = linalg.exp {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: return %[[R]]
func.func @result_cast(%a: !d, %b: !d) -> !m {
  %0 = linalg.exp ins(%a : !d) outs(%b : !d) -> !d
  %1 = tensor.cast %0 : !d to !m
  return %1 : !m
}

// CHECK-LABEL: @idle_on_memrefs
// CHECK-NEXT: linalg.fill ins(%arg2 : f32) outs(%arg1 : memref<4xf32>)
// CHECK-NEXT: return
func.func @idle_on_memrefs(%empty: memref<0xf32>, %m: memref<4xf32>, %x: f32) {
  linalg.fill ins(%x : f32) outs(%empty : memref<0xf32>)
  linalg.copy ins(%m : memref<4xf32>) outs(%m : memref<4xf32>)
  %cast = memref.cast %m : memref<4xf32> to memref<?xf32>
  linalg.fill ins(%x : f32) outs(%cast : memref<?xf32>)
  return
}

// CHECK-LABEL: @transposes
// CHECK-NEXT: return %arg0
func.func @transposes(%a: !m, %t: tensor<3x2xf32>, %b: !m) -> !m {
  %0 = linalg.transpose ins(%a : !m) outs(%t : tensor<3x2xf32>) permutation = [1, 0]
  %1 = linalg.transpose ins(%0 : tensor<3x2xf32>) outs(%b : !m) permutation = [1, 0]
  return %1 : !m
}

// CHECK-LABEL: @broadcasts
// CHECK: linalg.transpose ins(%arg0 : tensor<2x3xf32>)
// CHECK-NEXT: linalg.broadcast {{.*}} dimensions = [3, 1]
func.func @broadcasts(%a: !m, %b: tensor<2x4x3xf32>, %c: tensor<5x2x4x3xf32>,
                      %d: tensor<3x4x2x5xf32>) -> tensor<3x4x2x5xf32> {
  %0 = linalg.broadcast ins(%a : !m) outs(%b : tensor<2x4x3xf32>) dimensions = [1]
  %1 = linalg.broadcast ins(%0 : tensor<2x4x3xf32>) outs(%c : tensor<5x2x4x3xf32>) dimensions = [0]
  %2 = linalg.transpose ins(%1 : tensor<5x2x4x3xf32>) outs(%d : tensor<3x4x2x5xf32>)
      permutation = [3, 2, 1, 0]
  return %2 : tensor<3x4x2x5xf32>
}

// CHECK-LABEL: @around_fill
// CHECK-NOT: {{linalg.transpose|linalg.copy|tensor.pad|tensor.extract}}
// CHECK: return %arg0,
func.func @around_fill(%x: f32, %a: !m, %b: !m, %t: tensor<3x2xf32>, %i: index)
    -> (f32, tensor<6xf32>, tensor<3x2xf32>, !m, tensor<4x3xf32>, tensor<3x4xf32>) {
  %f = linalg.fill ins(%x : f32) outs(%a : !m) -> !m
  %0 = tensor.extract %f[%i, %i] : !m
  %1 = tensor.collapse_shape %f [[0, 1]] : !m into tensor<6xf32>
  %2 = linalg.transpose ins(%f : !m) outs(%t : tensor<3x2xf32>) permutation = [1, 0]
  %3 = linalg.copy ins(%f : !m) outs(%b : !m) -> !m
  %4 = tensor.concat dim(0) %f, %3 : (!m, !m) -> tensor<4x3xf32>
  %5 = tensor.pad %f low[1, 0] high[0, 1] {
  ^bb0(%r: index, %c: index):
    tensor.yield %x : f32
  } : !m to tensor<3x4xf32>
  return %0, %1, %2, %3, %4, %5
      : f32, tensor<6xf32>, tensor<3x2xf32>, !m, tensor<4x3xf32>, tensor<3x4xf32>
}
