// RUN: sparse-opt %s --sparse-tensor-codegen | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 16 }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#Unordered = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique, nonordered), j : singleton(nonordered)) }>
#Rows = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : dense) }>
#Loose = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : loose_compressed) }>
#Batched = #sparse_tensor.encoding<{ map = (b, i) -> (b : batch, i : compressed) }>
#Slice = #sparse_tensor.encoding<{
  map = (i : #sparse_tensor<slice(?, 2, 1)>, j : #sparse_tensor<slice(1, 3, 2)>) -> (i : dense, j : compressed),
  posWidth = 32, crdWidth = 16
}>

// CHECK-LABEL: func.func private @signatures(
// CHECK-SAME: memref<?xi32>, memref<?xi16>, memref<?xcomplex<f32>>, !sparse_tensor.storage_specifier<#sparse>)
// CHECK-SAME: -> (memref<3x?xindex>, memref<3x?xindex>, memref<3x?xi1>, !sparse_tensor.storage_specifier<#sparse1>)
func.func private @signatures(tensor<?x?xcomplex<f32>, #CSR>) -> tensor<3x9xi1, #Batched>

// CHECK-LABEL: func.func private @_insert_dense_compressed_6_7_f64_16_32(
// CHECK: sparse_tensor.push_back {{.*}} : index, memref<?xi16>, i16
// CHECK: sparse_tensor.push_back {{.*}} : index, memref<?xf64>, f64
// CHECK-LABEL: func.func @fill(
// CHECK: scf.for {{.*}} -> (memref<?xi32>, memref<?xi16>, memref<?xf64>, !sparse_tensor.storage_specifier<#sparse>)
// CHECK: func.call @_insert_dense_compressed_6_7_f64_16_32(
// CHECK: scf.for {{.*}} -> (i32)
func.func @fill(%lo: index, %hi: index, %step: index, %v: f64) -> tensor<6x7xf64, #CSR> {
  %empty = tensor.empty() : tensor<6x7xf64, #CSR>
  %full = scf.for %i = %lo to %hi step %step iter_args(%t = %empty) -> tensor<6x7xf64, #CSR> {
    %u = tensor.insert %v into %t[%i, %i] : tensor<6x7xf64, #CSR>
    scf.yield %u : tensor<6x7xf64, #CSR>
  }
  %done = sparse_tensor.load %full hasInserts : tensor<6x7xf64, #CSR>
  return %done : tensor<6x7xf64, #CSR>
}

// CHECK-LABEL: func.func private @_insert_compressed_dense_4_4_f32_0_0(
// CHECK: memref.store %arg6, %{{.*}} : memref<?xf32>
// CHECK-LABEL: func.func private @_insert_dense_loose_compressed_4_4_f32_0_0(
// CHECK-LABEL: func.func private @_insert_compressed_nonunique_singleton_4_4_f32_0_0(
func.func @other_levels(%a: tensor<4x4xf32, #Rows>, %b: tensor<4x4xf32, #Loose>, %c: tensor<4x4xf32, #COO>, %i: index, %v: f32)
    -> (tensor<4x4xf32, #Rows>, tensor<4x4xf32, #Loose>, tensor<4x4xf32, #COO>) {
  %0 = tensor.insert %v into %a[%i, %i] : tensor<4x4xf32, #Rows>
  %1 = tensor.insert %v into %b[%i, %i] : tensor<4x4xf32, #Loose>
  %2 = tensor.insert %v into %c[%i, %i] : tensor<4x4xf32, #COO>
  return %0, %1, %2 : tensor<4x4xf32, #Rows>, tensor<4x4xf32, #Loose>, tensor<4x4xf32, #COO>
}

// CHECK-LABEL: func.func @workspace(
// CHECK: %[[FILLED:.*]] = memref.alloc(%{{.*}}) : memref<?xi1>
// CHECK: sparse_tensor.sort hybrid_quick_sort
// CHECK: func.call @_insert_dense_compressed_6_7_f64_16_32(
// CHECK: memref.dealloc %[[FILLED]]
func.func @workspace(%i: index) -> tensor<6x7xf64, #CSR> {
  %empty = tensor.empty() : tensor<6x7xf64, #CSR>
  %values, %filled, %added, %count = sparse_tensor.expand %empty
    : tensor<6x7xf64, #CSR> to memref<?xf64>, memref<?xi1>, memref<?xindex>
  %row = sparse_tensor.compress %values, %filled, %added, %count into %empty[%i]
    : memref<?xf64>, memref<?xi1>, memref<?xindex>, tensor<6x7xf64, #CSR>
  return %row : tensor<6x7xf64, #CSR>
}

// CHECK-LABEL: func.func @sorted_columns(
// CHECK: sparse_tensor.sort quick_sort %{{.*}}, %arg1 jointly %arg2
// CHECK: memref.subview %arg1[%c1] [%{{.*}}] [%c2]
func.func @sorted_columns(%t: tensor<4x4xf32, #Unordered>) -> memref<?xindex, strided<[?], offset: ?>> {
  %sorted = sparse_tensor.reorder_coo quick_sort %t : tensor<4x4xf32, #Unordered> to tensor<4x4xf32, #COO>
  %columns = sparse_tensor.coordinates %sorted {level = 1 : index}
    : tensor<4x4xf32, #COO> to memref<?xindex, strided<[?], offset: ?>>
  return %columns : memref<?xindex, strided<[?], offset: ?>>
}

// CHECK-LABEL: func.func @slice(
// CHECK: storage_specifier.init with %arg3
// CHECK: storage_specifier.set %{{.*}} dim_offset at 0 with %arg4
// CHECK: storage_specifier.get %{{.*}} dim_stride at 1
// CHECK: arith.constant false
func.func @slice(%t: tensor<6x7xf64, #CSR>, %row: index) -> (index, index, i1) {
  %part = tensor.extract_slice %t[%row, 1] [2, 3] [1, 2] : tensor<6x7xf64, #CSR> to tensor<2x3xf64, #Slice>
  %stride = sparse_tensor.slice.stride %part at 1 : tensor<2x3xf64, #Slice>
  %count = sparse_tensor.number_of_entries %t : tensor<6x7xf64, #CSR>
  %library = sparse_tensor.has_runtime_library
  return %stride, %count, %library : index, index, i1
}

// CHECK-LABEL: func.func @read(
// CHECK: call @createCheckedSparseTensorReader(
// CHECK: call @getSparseTensorReaderReadToBuffers0F32(
// CHECK: sparse_tensor.sort hybrid_quick_sort
// CHECK: call @delSparseTensorReader(
func.func @read(%path: !llvm.ptr) -> tensor<?x5xf32, #COO> {
  %t = sparse_tensor.new %path : !llvm.ptr to tensor<?x5xf32, #COO>
  return %t : tensor<?x5xf32, #COO>
}

// CHECK-LABEL: func.func @copy(
// CHECK-COUNT-3: memref.copy
func.func @copy(%t: tensor<6x7xf64, #CSR>) -> tensor<6x7xf64, #CSR> {
  %copy = bufferization.alloc_tensor() copy(%t) : tensor<6x7xf64, #CSR>
  return %copy : tensor<6x7xf64, #CSR>
}
