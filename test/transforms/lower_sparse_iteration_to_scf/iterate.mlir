// RUN: sparse-opt %s --split-input-file --lower-sparse-iteration-to-scf --verify-diagnostics | FileCheck %s

#COO = #sparse_tensor.encoding<{map = (i, j) -> (i : compressed(nonunique), j : singleton(soa))}>
#CSR = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#Vec = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
!list = !sparse_tensor.iter_space<#COO, lvls = 0 to 2>
!matrix = !sparse_tensor.iter_space<#CSR, lvls = 0 to 2>
!vector = !sparse_tensor.iter_space<#Vec, lvls = 0>

// CHECK-LABEL: @list_is_one_loop
// CHECK:       scf.for %[[P:.*]] = %{{.*}} to
// CHECK-NEXT:    %[[I:.*]] = memref.load %{{.*}}[%[[P]]]
// CHECK-NEXT:    %[[J:.*]] = memref.load %{{.*}}[%[[P]]]
// CHECK-NEXT:    vector.print %[[I]]
// CHECK-NEXT:    vector.print %[[J]]
func.func @list_is_one_loop(%a: tensor<4x8xf32, #COO>) {
  %space = sparse_tensor.extract_iteration_space %a lvls = 0 to 2 : tensor<4x8xf32, #COO> -> !list
  sparse_tensor.iterate %entry in %space at(%i, %j) : !list {
    vector.print %i : index
    vector.print %j : index
  }
  return
}

// CHECK-LABEL: @other_levels_nest
// CHECK:       scf.for
// CHECK:         scf.for %[[P:.*]] = %{{.*}} to
// CHECK-NEXT:      %[[VALUES:.*]] = sparse_tensor.values
// CHECK-NEXT:      memref.load %[[VALUES]][%[[P]]]
func.func @other_levels_nest(%a: tensor<4x8xf32, #CSR>) {
  %space = sparse_tensor.extract_iteration_space %a lvls = 0 to 2 : tensor<4x8xf32, #CSR> -> !matrix
  sparse_tensor.iterate %entry in %space : !matrix {
    %v = sparse_tensor.extract_value %a at %entry : tensor<4x8xf32, #CSR>, !sparse_tensor.iterator<#CSR, lvls = 0 to 2>
    vector.print %v : f32
  }
  return
}

// The spaces are merged although no case names both.
// CHECK-LABEL: @either
// CHECK:       scf.while
// CHECK:         %[[TRUE:.*]] = arith.constant true
// CHECK-NEXT:    %[[HERE:.*]] = arith.cmpi eq
// CHECK-NEXT:    arith.andi %[[TRUE]], %[[HERE]]
// CHECK:         arith.addi
// CHECK:         arith.muli
// CHECK:       scf.for
// CHECK:         arith.addi
// CHECK:       %[[TOTAL:.*]] = scf.for
// CHECK:         arith.muli
// CHECK:       return %[[TOTAL]]
func.func @either(%a: tensor<8xf32, #Vec>, %b: tensor<8xf32, #Vec>, %start: index) -> index {
  %left = sparse_tensor.extract_iteration_space %a lvls = 0 : tensor<8xf32, #Vec> -> !vector
  %right = sparse_tensor.extract_iteration_space %b lvls = 0 : tensor<8xf32, #Vec> -> !vector
  %0 = sparse_tensor.coiterate (%left, %right) at(%i) iter_args(%total = %start) : (!vector, !vector) -> index
  case %l, _ {
    %1 = arith.addi %total, %i : index
    sparse_tensor.yield %1 : index
  }
  case _, %r {
    %1 = arith.muli %total, %i : index
    sparse_tensor.yield %1 : index
  }
  return %0 : index
}

// -----

#Vec = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>

func.func @from_the_caller(%space: !sparse_tensor.iter_space<#Vec, lvls = 0>) {
  // expected-error @+1 {{run --inline first}}
  sparse_tensor.iterate %entry in %space : !sparse_tensor.iter_space<#Vec, lvls = 0> {
  }
  return
}
