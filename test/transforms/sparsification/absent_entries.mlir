// Absent entries are zeros, and are skipped only where that changes nothing.
// RUN: sparse-opt %s --sparse-reinterpret-map --sparsification | FileCheck %s

#Vec = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
#CSR = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#id = affine_map<(i) -> (i)>
#unary = {indexing_maps = [#id, #id], iterator_types = ["parallel"]}
#binary = {indexing_maps = [#id, #id, #id], iterator_types = ["parallel"]}

// CHECK-LABEL: @product_clears_the_rest
// CHECK:       %[[ZERO:.*]] = arith.constant 0.0
// CHECK:       scf.for %[[I:.*]] = %{{.*}} to %c8
// CHECK-NEXT:    memref.store %[[ZERO]], %{{.*}}[%[[I]]]
func.func @product_clears_the_rest(%a: tensor<8xf32, #Vec>, %x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.generic #unary ins(%a : tensor<8xf32, #Vec>) outs(%x : tensor<8xf32>) {
  ^bb0(%p: f32, %old: f32):
    %1 = arith.mulf %old, %p : f32
    linalg.yield %1 : f32
  } -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @zeros_are_equal
// CHECK:       scf.for %[[I:.*]] = %{{.*}} to %c8
// CHECK-NEXT:    memref.store %true, %{{.*}}[%[[I]]]
func.func @zeros_are_equal(%a: tensor<8xi32, #Vec>, %b: tensor<8xi32, #Vec>, %x: tensor<8xi1>) -> tensor<8xi1> {
  %0 = linalg.generic #binary ins(%a, %b : tensor<8xi32, #Vec>, tensor<8xi32, #Vec>) outs(%x : tensor<8xi1>) {
  ^bb0(%p: i32, %q: i32, %old: i1):
    %1 = arith.cmpi eq, %p, %q : i32
    linalg.yield %1 : i1
  } -> tensor<8xi1>
  return %0 : tensor<8xi1>
}

// CHECK-LABEL: @region_reads_a_second_operand
// CHECK:       scf.while
// CHECK:         arith.maxsi %{{.*}}, %c0_i32
func.func @region_reads_a_second_operand(%a: tensor<8xi32, #Vec>, %b: tensor<8xi32, #Vec>, %x: tensor<8xi32>) -> tensor<8xi32> {
  %0 = linalg.generic #binary ins(%a, %b : tensor<8xi32, #Vec>, tensor<8xi32, #Vec>) outs(%x : tensor<8xi32>) {
  ^bb0(%p: i32, %q: i32, %old: i32):
    %1 = sparse_tensor.unary %p : i32 to i32 present = {
    ^bb0(%v: i32):
      %2 = arith.maxsi %v, %q : i32
      sparse_tensor.yield %2 : i32
    } absent = {}
    linalg.yield %1 : i32
  } -> tensor<8xi32>
  return %0 : tensor<8xi32>
}

// CHECK-LABEL: @legalized_exp
// CHECK:       %[[ONE:.*]] = arith.constant 1.0
// CHECK:         math.exp
// CHECK:         memref.store %[[ONE]]
func.func @legalized_exp(%a: tensor<8xf32, #Vec>, %x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.generic #unary ins(%a : tensor<8xf32, #Vec>) outs(%x : tensor<8xf32>) attrs = {legalized} {
  ^bb0(%p: f32, %old: f32):
    %1 = math.exp %p : f32
    linalg.yield %1 : f32
  } -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @legalized_diagonal
// CHECK:       scf.for
// CHECK:         scf.while
// CHECK:           arith.shrui
// CHECK:         scf.if %{{.*}} -> (f32)
func.func @legalized_diagonal(%a: tensor<8x8xf32, #CSR>, %x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, #id], iterator_types = ["parallel"]}
      ins(%a : tensor<8x8xf32, #CSR>) outs(%x : tensor<8xf32>) attrs = {legalized, sorted} {
  ^bb0(%p: f32, %old: f32):
    linalg.yield %p : f32
  } -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @padded_output_is_a_copy
// CHECK:       %[[WIDE:.*]] = tensor.pad
// CHECK:       sparse_tensor.values %[[WIDE]]
func.func @padded_output_is_a_copy(%a: tensor<4xf32, #Vec>) -> tensor<8xf32, #Vec> {
  %zero = arith.constant 0.0 : f32
  %wide = tensor.pad %a low[3] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<4xf32, #Vec> to tensor<8xf32, #Vec>
  %0 = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%wide : tensor<8xf32, #Vec>) {
  ^bb0(%old: f32):
    %1 = arith.negf %old : f32
    linalg.yield %1 : f32
  } -> tensor<8xf32, #Vec>
  return %0 : tensor<8xf32, #Vec>
}
