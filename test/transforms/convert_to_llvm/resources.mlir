// RUN: sparse-opt %s --convert-to-llvm --allow-unregistered-dialect | FileCheck %s

// CHECK: llvm.mlir.global private constant @weights(dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>)
memref.global "private" constant @weights : memref<2xf32> = dense_resource<pair>

// CHECK-LABEL: llvm.func @lanes
// CHECK:         llvm.mlir.constant(dense<[1.000000e+00, 2.000000e+00]> : vector<2xf32>)
// CHECK:         %[[INDEX:.*]] = builtin.unrealized_conversion_cast %arg0 : i64 to index
// CHECK:         "other.use"(%[[INDEX]],
func.func @lanes(%i: index) {
  %v = arith.constant dense_resource<pair> : vector<2xf32>
  "other.use"(%i, %v) : (index, vector<2xf32>) -> ()
  return
}

{-# dialect_resources: { builtin: { pair: "0x040000000000803F00000040" } } #-}
