// RUN: sparse-opt %s --sparse-tensor-rewrite | FileCheck %s --check-prefixes=CHECK,LOOPS
// RUN: sparse-opt %s --sparse-tensor-rewrite="enable-foreach=false" | FileCheck %s --check-prefixes=CHECK,FOREACH
// RUN: sparse-opt %s --sparse-tensor-rewrite="enable-convert=false enable-runtime-library=false" \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CONVERT
// RUN: sparse-opt %s --sparse-tensor-rewrite --sparse-reinterpret-map --sparsification | FileCheck %s --check-prefix=SPARSIFIED

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>

// CHECK-LABEL: @transposed_copy
// LOOPS-NOT: sparse_tensor.convert
// LOOPS: "Emitted from" = "sparse_tensor.foreach"
// FOREACH: sparse_tensor.foreach in %arg0
// FOREACH: sparse_tensor.reorder_coo
// CONVERT-NEXT: sparse_tensor.convert %arg0
// CONVERT-NEXT: return
func.func @transposed_copy(%a: tensor<3x5xf32, #CSR>) -> tensor<3x5xf32, #CSC> {
  %r = sparse_tensor.convert %a : tensor<3x5xf32, #CSR> to tensor<3x5xf32, #CSC>
  return %r : tensor<3x5xf32, #CSC>
}

// CHECK-LABEL: @column_sums
// CHECK-NEXT: linalg.generic
// SPARSIFIED-LABEL: @column_sums
// SPARSIFIED: "Emitted from" = "linalg.generic"
func.func @column_sums(%a: tensor<3x5xf32, #CSC>, %sums: tensor<5xf32>) -> tensor<5xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>],
                       iterator_types = ["reduction", "parallel"]}
      ins(%a : tensor<3x5xf32, #CSC>) outs(%sums : tensor<5xf32>) {
  ^bb0(%x: f32, %sum: f32):
    %next = arith.addf %sum, %x : f32
    linalg.yield %next : f32
  } -> tensor<5xf32>
  return %r : tensor<5xf32>
}
