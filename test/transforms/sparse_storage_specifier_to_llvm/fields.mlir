// RUN: sparse-opt %s --sparse-storage-specifier-to-llvm | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#Slice = #sparse_tensor.encoding<{
  map = (i : #sparse_tensor<slice(?, ?, ?)>, j : #sparse_tensor<slice(?, ?, ?)>) -> (i : dense, j : compressed)
}>
!Whole = !sparse_tensor.storage_specifier<#CSR>
!Part = !sparse_tensor.storage_specifier<#Slice>

// CHECK-LABEL: func.func @fresh(%arg0: index) -> !llvm.struct<(array<2 x i64>, array<3 x i64>)>
// CHECK-COUNT-3: llvm.insertvalue %c0_i64
// CHECK: llvm.insertvalue %{{.*}}[0, 1]
// CHECK: llvm.insertvalue %{{.*}}[1, 2]
func.func @fresh(%n: index) -> !Whole {
  %0 = sparse_tensor.storage_specifier.init : !Whole
  %1 = sparse_tensor.storage_specifier.set %0 lvl_sz at 1 with %n : !Whole
  %2 = sparse_tensor.storage_specifier.set %1 val_mem_sz with %n : !Whole
  return %2 : !Whole
}

// CHECK-LABEL: func.func @slice(
// CHECK: llvm.extractvalue %arg0[1]
// CHECK: llvm.insertvalue %{{.*}}[3, 0]
// CHECK: llvm.extractvalue %{{.*}}[1, 1]
func.func @slice(%whole: !Whole, %n: index) -> index {
  %0 = sparse_tensor.storage_specifier.init with %whole : from !Whole to !Part
  %1 = sparse_tensor.storage_specifier.set %0 dim_stride at 0 with %n : !Part
  %2 = sparse_tensor.storage_specifier.get %1 crd_mem_sz at 1 : !Part
  return %2 : index
}
