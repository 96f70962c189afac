// RUN: sparse-opt %s --mlir-print-op-generic | sparse-opt | FileCheck %s

// CHECK-DAG: #[[$CSR:.+]] = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed), posWidth = 32, crdWidth = 16 }>
#CSR = #sparse_tensor.encoding<{ crdWidth = 16, map = (i, j) -> (i : dense, j : compressed), posWidth = 32, }>
// CHECK-DAG: #[[$COO:.+]] = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
// CHECK-DAG: (d0 : compressed(nonunique, nonordered), d1 : singleton(nonordered))
#Loose = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonordered, nonunique), j : singleton(nonordered)) }>
// CHECK-DAG: #[[$BLOCK:.+]] = #sparse_tensor.encoding<{ map = (d0, d1) -> (d1 : dense, d0 floordiv 2 : compressed, d0 mod 2 : dense) }>
#Block = #sparse_tensor.encoding<{
  map = {col, outer, inner} (i = outer * 2 + inner, j = col)
     -> (col = j : dense, outer = i floordiv 2 : compressed, inner = i mod 2 : dense)
}>
// CHECK-DAG: (d0 : #sparse_tensor<slice(1, ?, 2)>, d1 : #sparse_tensor<slice(0, ?, 1)>)
#Slice = #sparse_tensor.encoding<{ map = (i : #sparse_tensor<slice(1, ?, 2)>, j) -> (i : dense, j : compressed) }>
// CHECK-DAG: (d0 floordiv 4 : dense, d0 mod 4 : structured[2, 4]), explicitVal = 1 : i8, implicitVal = 0 : i8 }>
#Groups = #sparse_tensor.encoding<{ map = (i) -> (i floordiv 4 : dense, i mod 4 : structured[2, 4]), explicitVal = 1 : i8, implicitVal = 0 : i8 }>
// CHECK-DAG: map = [s0](d0, d1) -> (d0 * s0 : batch, d0 : loose_compressed(nonunique), d1 : singleton(soa))
#Symbolic = #sparse_tensor.encoding<{ map = [w](i, j) -> (w * i : batch, i : loose_compressed(nonunique), j : singleton(soa)) }>

!csr = tensor<4x6xf32, #CSR>
!coo = tensor<4x6xf32, #COO>
!rows = !sparse_tensor.iter_space<#CSR, lvls = 0>
!all = !sparse_tensor.iter_space<#COO, lvls = 0 to 2>

func.func private @formats(tensor<8xi8, #Groups>, tensor<?x?xf32, #Symbolic>, tensor<?x?xf32, #Block>)

// CHECK-LABEL: func @tensors
func.func @tensors(%file: !llvm.ptr, %loose: tensor<4x6xf32, #Loose>, %i: index) {
  // CHECK: sparse_tensor.new %arg0 : !llvm.ptr to tensor<4x6xf32, #[[$CSR]]>
  %a = sparse_tensor.new %file : !llvm.ptr to !csr
  // CHECK: sparse_tensor.load %0 hasInserts : tensor
  %b = sparse_tensor.load %a hasInserts : !csr
  // CHECK: sparse_tensor.concatenate %0, %1 {dimension = 0 : index} : {{.*}} to tensor<8x6xf32>
  %c = sparse_tensor.concatenate %a, %b {dimension = 0 : index} : !csr, !csr to tensor<8x6xf32>
  // CHECK: sparse_tensor.reorder_coo heap_sort %arg1 : {{.*}} to tensor<4x6xf32, #[[$COO]]>
  %d = sparse_tensor.reorder_coo heap_sort %loose : tensor<4x6xf32, #Loose> to !coo
  // CHECK: sparse_tensor.lvl %0, %arg2 : tensor
  %e = sparse_tensor.lvl %a, %i : !csr
  // CHECK: sparse_tensor.crd_translate dim_to_lvl[%arg2, %4] as #[[$BLOCK]] : index, index, index
  %f:3 = sparse_tensor.crd_translate dim_to_lvl [%i, %e] as #Block : index, index, index
  // CHECK: sparse_tensor.has_runtime_library {note}
  %g = sparse_tensor.has_runtime_library {note}
  // CHECK: sparse_tensor.out %0, %arg0 : tensor<4x6xf32, #[[$CSR]]>, !llvm.ptr
  sparse_tensor.out %a, %file : !csr, !llvm.ptr
  // CHECK: sparse_tensor.print %3 : tensor
  sparse_tensor.print %d : !coo
  return
}

// CHECK-LABEL: func @arrays
func.func @arrays(%pos: tensor<2xindex>, %crd: tensor<?x2xindex>, %val: tensor<?xf32>, %s: tensor<?x?xf32, #Slice>) {
  // CHECK: sparse_tensor.assemble (%arg0, %arg1), %arg2 : (tensor<2xindex>, tensor<?x2xindex>), tensor<?xf32> to
  %a = sparse_tensor.assemble (%pos, %crd), %val : (tensor<2xindex>, tensor<?x2xindex>), tensor<?xf32> to !coo
  // CHECK: %ret_levels:2, %ret_values, %lvl_lens:2, %val_len = sparse_tensor.disassemble %0 {{.*}} (index, i32), tensor<i64>
  %r:6 = sparse_tensor.disassemble %a : !coo
    out_lvls(%pos, %crd : tensor<2xindex>, tensor<?x2xindex>) out_vals(%val : tensor<?xf32>)
    -> (tensor<2xindex>, tensor<?x2xindex>), tensor<?xf32>, (index, i32), tensor<i64>
  // CHECK: sparse_tensor.coordinates %0 {level = 1 : index} : {{.*}} to memref<?xindex, strided<[?], offset: ?>>
  %c = sparse_tensor.coordinates %a {level = 1 : index} : !coo to memref<?xindex, strided<[?], offset: ?>>
  %xy = sparse_tensor.coordinates_buffer %a : !coo to memref<?xindex>
  %v = sparse_tensor.values %a : !coo to memref<?xf32>
  %n = sparse_tensor.number_of_entries %a : !coo
  // CHECK: sparse_tensor.sort quick_sort %4, %2 jointly %3 {perm_map = #map} : memref<?xindex> jointly memref<?xf32>
  sparse_tensor.sort quick_sort %n, %xy jointly %v {perm_map = affine_map<(i, j) -> (j, i)>} : memref<?xindex> jointly memref<?xf32>
  // CHECK: %outBuffer, %newSize = sparse_tensor.push_back inbounds %4, %2, %4, %4 : index, memref<?xindex>, index, index
  %p:2 = sparse_tensor.push_back inbounds %n, %xy, %n, %n : index, memref<?xindex>, index, index
  // CHECK: %values, %filled, %added, %count = sparse_tensor.expand %0
  %w:4 = sparse_tensor.expand %a : !coo to memref<?xf32>, memref<?xi1>, memref<?xindex>
  // CHECK: sparse_tensor.compress %values, %filled, %added, %count into %0[%4] : memref<?xf32>,
  %b = sparse_tensor.compress %w#0, %w#1, %w#2, %w#3 into %a[%n] : memref<?xf32>, memref<?xi1>, memref<?xindex>, !coo
  // CHECK: sparse_tensor.slice.stride %arg3 at 1 : tensor
  %stride = sparse_tensor.slice.stride %s at 1 : tensor<?x?xf32, #Slice>
  return
}

// CHECK-LABEL: func @specifiers
func.func @specifiers(%n: index) {
  %a = sparse_tensor.storage_specifier.init : !sparse_tensor.storage_specifier<#CSR>
  // CHECK: sparse_tensor.storage_specifier.set %0 pos_mem_sz at 1 with %arg0 : !sparse_tensor
  %b = sparse_tensor.storage_specifier.set %a pos_mem_sz at 1 with %n : !sparse_tensor.storage_specifier<#CSR>
  // CHECK: sparse_tensor.storage_specifier.init with %1 : from !sparse_tensor
  %c = sparse_tensor.storage_specifier.init with %b : from !sparse_tensor.storage_specifier<#CSR> to !sparse_tensor.storage_specifier<#Slice>
  // CHECK: sparse_tensor.storage_specifier.get %2 val_mem_sz : !sparse_tensor
  %d = sparse_tensor.storage_specifier.get %c val_mem_sz : !sparse_tensor.storage_specifier<#Slice>
  return
}

// CHECK-LABEL: func @semiring
func.func @semiring(%x: f32, %y: f32) {
  // CHECK:      sparse_tensor.binary %arg0, %arg1 : f32, f32 to f32
  // CHECK-NEXT: overlap = {
  // CHECK:      left = identity
  // CHECK-NEXT: right = {
  // CHECK-NEXT: }
  %a = sparse_tensor.binary %x, %y : f32, f32 to f32
    overlap = { ^bb0(%p: f32, %q: f32): sparse_tensor.yield %q : f32 } left = identity right = {}
  // CHECK:      absent = {
  // CHECK-NEXT: arith.constant
  %b = sparse_tensor.unary %x : f32 to i1 present = {}
    absent = { %true = arith.constant true  sparse_tensor.yield %true : i1 }
  // CHECK: sparse_tensor.reduce %arg0, %arg1, %0 : f32 {
  %c = sparse_tensor.reduce %x, %y, %a : f32 { ^bb0(%p: f32, %q: f32): sparse_tensor.yield %p : f32 }
  // CHECK: sparse_tensor.select %arg0 : f32 {
  %d = sparse_tensor.select %x : f32 { ^bb0(%p: f32): sparse_tensor.yield %b : i1 }
  return
}

// CHECK-LABEL: func @loops
func.func @loops(%a: !csr, %b: !coo, %zero: f32) {
  // CHECK:      sparse_tensor.foreach in %arg0 : tensor<4x6xf32, #[[$CSR]]> do {
  // CHECK-NEXT: ^bb0
  // CHECK-NEXT: }
  sparse_tensor.foreach in %a : !csr do { ^bb0(%i: index, %j: index, %v: f32): }
  %all = sparse_tensor.extract_iteration_space %b lvls = 0 to 2 : !coo -> !all
  // CHECK: sparse_tensor.iterate %arg5 in %0 at(_, %arg4) iter_args(%arg3 = %arg2) : !sparse_tensor.iter_space<#[[$COO]], lvls = 0 to 2> -> f32 {
  %last = sparse_tensor.iterate %it in %all at(_, %j) iter_args(%v = %zero) : !all -> f32 {
    // CHECK: sparse_tensor.extract_value %arg1 at %arg5
    %next = sparse_tensor.extract_value %b at %it : !coo, !sparse_tensor.iterator<#COO, lvls = 0 to 2>
    sparse_tensor.yield %next : f32
  }
  %rows = sparse_tensor.extract_iteration_space %a lvls = 0 : !csr -> !rows
  // CHECK:      sparse_tensor.coiterate (%2, %2) at(%arg3) : (
  // CHECK-NEXT: case %arg4, %arg5 {
  // CHECK:      case _, %arg4 {
  // CHECK-NEXT: sparse_tensor.extract_iteration_space %arg0 at %arg4 lvls = 1 :
  sparse_tensor.coiterate (%rows, %rows) at(%i) : (!rows, !rows)
  case %p, %q {}
  case _, %q {
    %row = sparse_tensor.extract_iteration_space %a at %q lvls = 1
      : !csr, !sparse_tensor.iterator<#CSR, lvls = 0> -> !sparse_tensor.iter_space<#CSR, lvls = 1>
  }
  return
}
