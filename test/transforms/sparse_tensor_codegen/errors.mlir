// RUN: sparse-opt %s --split-input-file --sparse-tensor-codegen --verify-diagnostics

#Vector = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
func.func @kernel(%a: tensor<8xf32, #Vector>, %out: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{--sparsification first}}
  %r = linalg.abs ins(%a : tensor<8xf32, #Vector>) outs(%out : tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// -----

#Vector = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
func.func @convert(%a: tensor<8xf32>) -> tensor<8xf32, #Vector> {
  // expected-error @+1 {{--lower-sparse-ops-to-foreach first}}
  %r = sparse_tensor.convert %a : tensor<8xf32> to tensor<8xf32, #Vector>
  return %r : tensor<8xf32, #Vector>
}

// -----

#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
func.func @insert(%a: tensor<8x8xf32, #CSC>, %i: index, %v: f32) -> tensor<8x8xf32, #CSC> {
  // expected-error @+1 {{--sparse-reinterpret-map first}}
  %r = tensor.insert %v into %a[%i, %i] : tensor<8x8xf32, #CSC>
  return %r : tensor<8x8xf32, #CSC>
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @positions(%a: tensor<8x8xf32, #CSR>) -> memref<?xindex> {
  // expected-error @+1 {{a dense level has none}}
  %r = sparse_tensor.positions %a {level = 0 : index} : tensor<8x8xf32, #CSR> to memref<?xindex>
  return %r : memref<?xindex>
}

// -----

#ELL = #sparse_tensor.encoding<{ map = [w](i, j) -> (w * i : dense, i : dense, j : compressed) }>
func.func @symbol() -> tensor<8x8xf32, #ELL> {
  // expected-error @+1 {{has a symbol}}
  %r = tensor.empty() : tensor<8x8xf32, #ELL>
  return %r : tensor<8x8xf32, #ELL>
}
