// RUN: sparse-opt %s --sparse-buffer-rewrite | FileCheck %s

#swapped = affine_map<(i, j) -> (j, i)>

// CHECK-DAG: func.func private @_sparse_binary_search_1_0_i32_coo_1_f64(
// CHECK-DAG: func.func private @_sparse_sort_stable_1_0_i32_coo_1_f64(
// CHECK-DAG: func.func private @_sparse_shift_down_1_0_i32_coo_1_f64(
// CHECK-DAG: func.func private @_sparse_heap_sort_1_0_i32_coo_1_f64(
// CHECK-DAG: func.func private @_sparse_partition_1_0_i32_coo_1_f64(
// CHECK-DAG: func.func private @_sparse_qsort_1_0_i32_coo_1_f64(
// CHECK-DAG: func.func private @_sparse_hybrid_qsort_1_0_i32_coo_1_f64(
// CHECK-LABEL: func.func @each_algorithm(
// CHECK: memref.cast %arg1 : memref<30xi32> to memref<?xi32>
// CHECK: call @_sparse_sort_stable_1_0_i32_coo_1_f64(%c0, %arg0,
// CHECK: call @_sparse_heap_sort_1_0_i32_coo_1_f64(%c0, %arg0,
// CHECK: call @_sparse_qsort_1_0_i32_coo_1_f64(%c0, %arg0,
// CHECK: math.ctlz
// CHECK: call @_sparse_hybrid_qsort_1_0_i32_coo_1_f64(%c0, %arg0,
func.func @each_algorithm(%n: index, %xy: memref<30xi32>, %y: memref<?xf64>) {
  sparse_tensor.sort insertion_sort_stable %n, %xy jointly %y {perm_map = #swapped, ny = 1 : index} : memref<30xi32> jointly memref<?xf64>
  sparse_tensor.sort heap_sort %n, %xy jointly %y {perm_map = #swapped, ny = 1 : index} : memref<30xi32> jointly memref<?xf64>
  sparse_tensor.sort quick_sort %n, %xy jointly %y {perm_map = #swapped, ny = 1 : index} : memref<30xi32> jointly memref<?xf64>
  sparse_tensor.sort hybrid_quick_sort %n, %xy jointly %y {perm_map = #swapped, ny = 1 : index} : memref<30xi32> jointly memref<?xf64>
  return
}
