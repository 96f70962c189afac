// RUN: sparse-opt %s --lower-sparse-ops-to-foreach | FileCheck %s --check-prefixes=CHECK,CONVERT,LIBRARY
// RUN: sparse-opt %s --lower-sparse-ops-to-foreach="enable-convert=false enable-runtime-library=false" \
// RUN:   | FileCheck %s --check-prefixes=CHECK,KEPT,CODEGEN

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#List = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

// CHECK-LABEL: @from_dense
// CONVERT: sparse_tensor.foreach in %arg0
// CONVERT: arith.cmpf une
// CONVERT: tensor.insert
// CONVERT: sparse_tensor.load {{.*}} hasInserts
// KEPT-NEXT: sparse_tensor.convert
func.func @from_dense(%a: tensor<3x5xf32>) -> tensor<3x5xf32, #CSR> {
  %r = sparse_tensor.convert %a : tensor<3x5xf32> to tensor<3x5xf32, #CSR>
  return %r : tensor<3x5xf32, #CSR>
}

// CHECK-LABEL: @read
// LIBRARY-NEXT: sparse_tensor.new
// LIBRARY-NEXT: return
// CODEGEN-NEXT: %0 = sparse_tensor.new
// CODEGEN-NEXT: sparse_tensor.convert %0
// CODEGEN-NEXT: bufferization.dealloc_tensor %0
func.func @read(%path: !llvm.ptr) -> tensor<?x?xf32, #CSR> {
  %r = sparse_tensor.new %path : !llvm.ptr to tensor<?x?xf32, #CSR>
  return %r : tensor<?x?xf32, #CSR>
}

// CHECK-LABEL: @write
// CHECK: call @createSparseTensorWriter(%arg1)
// CHECK: sparse_tensor.foreach in %arg0
// CHECK: call @outSparseTensorWriterNextF32
// CHECK: call @delSparseTensorWriter
func.func @write(%a: tensor<3x5xf32, #CSR>, %path: !llvm.ptr) {
  sparse_tensor.out %a, %path : tensor<3x5xf32, #CSR>, !llvm.ptr
  return
}

// CHECK-LABEL: @rows
// CHECK-NEXT: %c1 = arith.constant 1
// CHECK-NEXT: sparse_tensor.lvl %arg0, %c1
func.func @rows(%a: tensor<?x?xf32, #CSC>) -> index {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?x?xf32, #CSC>
  return %n : index
}

// CHECK-LABEL: @flatten
// CHECK: ^bb0(%[[I:.*]]: index, %[[J:.*]]: index, %[[X:.*]]: f32
// CHECK-NEXT: %[[ROW:.*]] = arith.muli %[[I]], %c5
// CHECK-NEXT: %[[AT:.*]] = arith.addi %[[ROW]], %[[J]]
// CHECK-NEXT: tensor.insert %[[X]] into %{{.*}}[%[[AT]]]
func.func @flatten(%a: tensor<3x5xf32, #CSR>) -> tensor<15xf32, #List> {
  %r = tensor.collapse_shape %a [[0, 1]] : tensor<3x5xf32, #CSR> into tensor<15xf32, #List>
  return %r : tensor<15xf32, #List>
}

// CHECK-LABEL: @stack
// CHECK: sparse_tensor.foreach in %arg0
// CHECK: sparse_tensor.foreach in %arg1
// CHECK: arith.addi %{{.*}}, %c3
func.func @stack(%a: tensor<3x5xf32, #CSR>, %b: tensor<2x5xf32, #COO>) -> tensor<5x5xf32, #CSR> {
  %r = sparse_tensor.concatenate %a, %b {dimension = 0 : index}
      : tensor<3x5xf32, #CSR>, tensor<2x5xf32, #COO> to tensor<5x5xf32, #CSR>
  return %r : tensor<5x5xf32, #CSR>
}
