// RUN: sparse-opt %s --canonicalize --loop-invariant-code-motion | FileCheck %s

#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#Block = #sparse_tensor.encoding<{ map = (i) -> (i floordiv 3 : compressed, i mod 3 : dense) }>
!csc = tensor<2x5xf32, #CSC>
!coo = tensor<2x5xf32, #COO>
!specifier = !sparse_tensor.storage_specifier<#CSR>
!all = !sparse_tensor.iter_space<#COO, lvls = 0 to 2>

// CHECK-LABEL: func @casts_that_change_nothing
// CHECK-NEXT:  return %arg0, %arg1
func.func @casts_that_change_nothing(%a: !csc, %b: !coo) -> (!csc, !coo) {
  %0 = sparse_tensor.convert %a : !csc to !csc
  %1 = sparse_tensor.reinterpret_map %0 : !csc to tensor<5x2xf32, #CSR>
  %2 = sparse_tensor.reinterpret_map %1 : tensor<5x2xf32, #CSR> to !csc
  %3 = sparse_tensor.reorder_coo quick_sort %b : !coo to !coo
  return %2, %3 : !csc, !coo
}

// CHECK-LABEL: func @level_sizes
// CHECK:       %[[BLOCKS:.+]] = sparse_tensor.lvl %arg0, %c0
// CHECK-NEXT:  return %[[BLOCKS]], %c3
func.func @level_sizes(%a: tensor<?xf32, #Block>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = sparse_tensor.lvl %a, %c0 : tensor<?xf32, #Block>
  %1 = sparse_tensor.lvl %a, %c1 : tensor<?xf32, #Block>
  return %0, %1 : index, index
}

// CHECK-LABEL: func @coordinates
// CHECK-NEXT:  return %arg1, %arg0, %arg0
func.func @coordinates(%i: index, %j: index) -> (index, index, index) {
  %0:2 = sparse_tensor.crd_translate dim_to_lvl [%i, %j] as #CSC : index, index
  %1:2 = sparse_tensor.crd_translate dim_to_lvl [%i] as #Block : index, index
  %2 = sparse_tensor.crd_translate lvl_to_dim [%1#0, %1#1] as #Block : index
  return %0#0, %0#1, %2 : index, index, index
}

// CHECK-LABEL: func @get_after_set
// CHECK-NEXT:  return %arg1
func.func @get_after_set(%s: !specifier, %m: index, %n: index) -> index {
  %0 = sparse_tensor.storage_specifier.set %s lvl_sz at 0 with %m : !specifier
  %1 = sparse_tensor.storage_specifier.set %0 lvl_sz at 1 with %n : !specifier
  %2 = sparse_tensor.storage_specifier.get %1 lvl_sz at 0 : !specifier
  return %2 : index
}

// CHECK-LABEL: func @unused_coordinate
// CHECK-NEXT:  sparse_tensor.iterate %{{.+}} in %arg0 at(_, %[[J:.+]]) :
// CHECK-NEXT:  vector.print %[[J]]
func.func @unused_coordinate(%space: !all) {
  sparse_tensor.iterate %it in %space at(%i, %j) : !all {
    vector.print %j : index
  }
  return
}

// CHECK-LABEL: func @invariant
// CHECK-NEXT:  sparse_tensor.number_of_entries
// CHECK-NEXT:  sparse_tensor.iterate
func.func @invariant(%space: !all, %a: !coo) {
  sparse_tensor.iterate %it in %space : !all {
    %count = sparse_tensor.number_of_entries %a : !coo
    vector.print %count : index
  }
  return
}
