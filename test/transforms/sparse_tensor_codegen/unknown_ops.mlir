// RUN: sparse-opt %s --sparse-tensor-codegen --allow-unregistered-dialect --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

#SV = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

// CHECK-LABEL: func.func @taken(%arg0: memref<?xindex>,
// CHECK:         %[[WHOLE:.*]] = builtin.unrealized_conversion_cast %arg0, %arg1, %arg2, %arg3
// CHECK:         %[[MADE:.*]] = "other.make"(%[[WHOLE]])
// CHECK:         "other.return"(%[[WHOLE]], %[[MADE]])
func.func @taken(%a: tensor<4xf32, #SV>) {
  %b = "other.make"(%a) : (tensor<4xf32, #SV>) -> tensor<4xf32, #SV>
  "other.return"(%a, %b) : (tensor<4xf32, #SV>, tensor<4xf32, #SV>) -> ()
}

// -----

#SV = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

func.func @made() -> index {
  // expected-error @below {{'sparse_tensor.number_of_entries' cannot get the arrays}}
  %a = "other.make"() : () -> tensor<4xf32, #SV>
  %n = sparse_tensor.number_of_entries %a : tensor<4xf32, #SV>
  return %n : index
}
