// RUN: sparse-opt %s --pre-sparsification-rewrite --lower-sparse-ops-to-foreach --split-input-file --verify-diagnostics

#List = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

func.func @unsigned(%a: tensor<4xui8>) -> tensor<4xui8, #List> {
  // expected-error @+1 {{cannot be lowered for elements of type ui8}}
  %r = sparse_tensor.convert %a : tensor<4xui8> to tensor<4xui8, #List>
  return %r : tensor<4xui8, #List>
}

// -----

#List = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

func.func @complex_integers(%a: tensor<4xcomplex<i32>, #List>) {
  // expected-error @+1 {{cannot print complex<i32>}}
  sparse_tensor.print %a : tensor<4xcomplex<i32>, #List>
  return
}
