// RUN: sparse-opt %s --sparse-reinterpret-map --mlir-print-local-scope | FileCheck %s --check-prefixes=CHECK,DEFAULT
// RUN: sparse-opt %s --sparse-reinterpret-map=loop-ordering-strategy=dense-outer --mlir-print-local-scope | FileCheck %s --check-prefixes=CHECK,DENSE

#SV = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), crdWidth = 8 }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
#Block = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i floordiv 2 : compressed, i mod 2 : dense) }>
#same = affine_map<(i, j) -> (i, j)>
#swapped = affine_map<(i, j) -> (j, i)>
#unary = {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}

// The column is now the outer loop.
// CHECK-LABEL: func @index_under_reordering
// CHECK:       indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1, d0)>]
// CHECK:       linalg.index 0
func.func @index_under_reordering(%a: tensor<4x6xf32, #CSC>, %out: tensor<4x6xindex>) -> tensor<4x6xindex> {
  %0 = linalg.generic #unary ins(%a : tensor<4x6xf32, #CSC>) outs(%out : tensor<4x6xindex>) {
  ^bb0(%x: f32, %o: index):
    %column = linalg.index 1 : index
    linalg.yield %column : index
  } -> tensor<4x6xindex>
  return %0 : tensor<4x6xindex>
}

// CHECK-LABEL: func @index_under_blocking
// CHECK:       affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d1 * 2 + d2, d0)>]
// CHECK:       %[[BLOCK:.+]] = linalg.index 1
// CHECK-NEXT:  %[[START:.+]] = arith.muli %[[BLOCK]], %c2
// CHECK-NEXT:  %[[PLACE:.+]] = linalg.index 2
// CHECK-NEXT:  %[[ROW:.+]] = arith.addi %[[START]], %[[PLACE]]
// CHECK-NEXT:  linalg.yield %[[ROW]]
func.func @index_under_blocking(%a: tensor<4x6xf32, #Block>, %out: tensor<4x6xindex>) -> tensor<4x6xindex> {
  %0 = linalg.generic #unary ins(%a : tensor<4x6xf32, #Block>) outs(%out : tensor<4x6xindex>) {
  ^bb0(%x: f32, %o: index):
    %row = linalg.index 0 : index
    linalg.yield %row : index
  } -> tensor<4x6xindex>
  return %0 : tensor<4x6xindex>
}

// CHECK-LABEL: func @single_block
// CHECK:       affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d1 * 2 + d2, d0)>]
// CHECK-SAME:  tensor<6x1x2xf32,
func.func @single_block(%a: tensor<2x6xf32, #Block>, %out: tensor<2x6xf32>) -> tensor<2x6xf32> {
  %0 = linalg.generic #unary ins(%a : tensor<2x6xf32, #Block>) outs(%out : tensor<2x6xf32>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  } -> tensor<2x6xf32>
  return %0 : tensor<2x6xf32>
}

// The second use of the operand is the one that conflicts with the output.
// CHECK-LABEL: func @plus_own_transpose
// CHECK-NEXT:  %[[COPY:.+]] = sparse_tensor.convert %arg0 {{.*}} (d1 : dense, d0 : compressed), crdWidth = 8
// CHECK-NEXT:  %[[LEVELS:.+]] = sparse_tensor.reinterpret_map %[[COPY]]
// CHECK-NEXT:  linalg.generic {{.*}} ins(%arg0, %[[LEVELS]] : {{.*}} {sorted = true}
// CHECK:       bufferization.dealloc_tensor %[[COPY]]
func.func @plus_own_transpose(%a: tensor<4x4xf32, #CSR>, %out: tensor<4x4xf32, #CSR>) -> tensor<4x4xf32, #CSR> {
  %0 = linalg.generic {indexing_maps = [#same, #swapped, #same], iterator_types = ["parallel", "parallel"]}
      ins(%a, %a : tensor<4x4xf32, #CSR>, tensor<4x4xf32, #CSR>) outs(%out : tensor<4x4xf32, #CSR>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> tensor<4x4xf32, #CSR>
  return %0 : tensor<4x4xf32, #CSR>
}

// The numbers of 300 rows do not fit the 8 bits that those of the columns did.
// CHECK-LABEL: func @copy_needs_wider_coordinates
// CHECK:       sparse_tensor.convert {{.*}} to tensor<300x4xf32, #sparse_tensor.encoding<{ map = (d0, d1) -> (d1 : dense, d0 : compressed) }>>
func.func @copy_needs_wider_coordinates(%a: tensor<300x4xf32, #CSR>, %out: tensor<300x4xf32, #CSC>) -> tensor<300x4xf32, #CSC> {
  %0 = linalg.generic #unary ins(%a : tensor<300x4xf32, #CSR>) outs(%out : tensor<300x4xf32, #CSC>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  } -> tensor<300x4xf32, #CSC>
  return %0 : tensor<300x4xf32, #CSC>
}

// Nothing orders these two loops but the strategy.
// CHECK-LABEL: func @free_order
// DEFAULT:     indexing_maps = [affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0)>,
// DENSE:       indexing_maps = [affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d1)>,
func.func @free_order(%a: tensor<4xf32>, %b: tensor<6xf32, #SV>, %out: tensor<f32>) -> tensor<f32> {
  %0 = linalg.generic {
        indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> ()>],
        iterator_types = ["reduction", "reduction"]}
      ins(%a, %b : tensor<4xf32>, tensor<6xf32, #SV>) outs(%out : tensor<f32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %product = arith.mulf %x, %y : f32
    %sum = arith.addf %o, %product : f32
    linalg.yield %sum : f32
  } -> tensor<f32>
  return %0 : tensor<f32>
}
