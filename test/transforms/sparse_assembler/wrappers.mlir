// RUN: sparse-opt %s --sparse-assembler | FileCheck %s
// RUN: sparse-opt %s --sparse-assembler=direct-out=true | FileCheck %s --check-prefix=DIRECT

#CSR = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), crdWidth = 32}>
#COO = #sparse_tensor.encoding<{map = (i, j) -> (i : compressed(nonunique), j : singleton)}>
!csr = tensor<4x4xf32, #CSR>
!coo = tensor<4x4xf32, #COO>

// CHECK-LABEL: func.func @to_coo(
// CHECK-SAME: %arg0: tensor<?xindex>, %arg1: tensor<?xi32>, %arg2: tensor<?xf32>, %arg3: i1,
// CHECK-SAME: %arg4: tensor<?xindex>, %arg5: tensor<?x2xindex>, %arg6: tensor<?xf32>)
// CHECK-SAME: llvm.emit_c_interface
// CHECK-NEXT: sparse_tensor.assemble (%arg0, %arg1), %arg2
// CHECK-NEXT: call @_internal_to_coo(%0, %arg3)
// CHECK-NEXT: sparse_tensor.disassemble
// CHECK: func.func private @_internal_to_coo(
// DIRECT-LABEL: func.func @to_coo(
// DIRECT-SAME: %arg3: i1) -> (memref<?xindex>, memref<?xindex>, memref<?xf32>)
// DIRECT: sparse_tensor.positions
// DIRECT-NEXT: sparse_tensor.coordinates_buffer
// DIRECT-NEXT: sparse_tensor.values
func.func @to_coo(%a: !csr, %flag: i1) -> !coo attributes {llvm.emit_c_interface} {
  %0 = sparse_tensor.convert %a : !csr to !coo
  return %0 : !coo
}

// CHECK-LABEL: func.func private @caller(
// CHECK-NEXT: call @_internal_to_coo(
func.func private @caller(%a: !csr, %flag: i1) -> !coo {
  %0 = call @to_coo(%a, %flag) : (!csr, i1) -> !coo
  return %0 : !coo
}
