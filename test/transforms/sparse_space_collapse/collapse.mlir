// RUN: sparse-opt %s --sparse-space-collapse | FileCheck %s

#COO = #sparse_tensor.encoding<{map = (i, j) -> (i : compressed(nonunique), j : singleton)}>
!rows = !sparse_tensor.iter_space<#COO, lvls = 0>
!row = !sparse_tensor.iterator<#COO, lvls = 0>
!entries = !sparse_tensor.iter_space<#COO, lvls = 1>

// CHECK-LABEL: @perfect_nest
// CHECK-NEXT:  sparse_tensor.extract_iteration_space %arg0 lvls = 0 to 2
// CHECK-NEXT:  sparse_tensor.iterate %{{.*}} at(%[[I:.*]], %[[J:.*]]) iter_args(%[[SUM:.*]] = %arg1)
// CHECK-NEXT:    %[[AREA:.*]] = arith.muli %[[I]], %[[J]]
// CHECK-NEXT:    arith.addi %[[SUM]], %[[AREA]]
func.func @perfect_nest(%a: tensor<4x8xf32, #COO>, %start: index) -> index {
  %rows = sparse_tensor.extract_iteration_space %a lvls = 0 : tensor<4x8xf32, #COO> -> !rows
  %0 = sparse_tensor.iterate %row in %rows at(%i) iter_args(%outer = %start) : !rows -> index {
    %entries = sparse_tensor.extract_iteration_space %a at %row lvls = 1 : tensor<4x8xf32, #COO>, !row -> !entries
    %1 = sparse_tensor.iterate %entry in %entries at(%j) iter_args(%sum = %outer) : !entries -> index {
      %area = arith.muli %i, %j : index
      %next = arith.addi %sum, %area : index
      sparse_tensor.yield %next : index
    }
    sparse_tensor.yield %1 : index
  }
  return %0 : index
}

// CHECK-LABEL: @work_for_each_row
// CHECK:       sparse_tensor.iterate
// CHECK-NEXT:    vector.print
// CHECK:         sparse_tensor.iterate
func.func @work_for_each_row(%a: tensor<4x8xf32, #COO>) {
  %rows = sparse_tensor.extract_iteration_space %a lvls = 0 : tensor<4x8xf32, #COO> -> !rows
  sparse_tensor.iterate %row in %rows at(%i) : !rows {
    vector.print %i : index
    %entries = sparse_tensor.extract_iteration_space %a at %row lvls = 1 : tensor<4x8xf32, #COO>, !row -> !entries
    sparse_tensor.iterate %entry in %entries at(%j) : !entries {
      vector.print %j : index
    }
  }
  return
}
