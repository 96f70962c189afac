// C = A + B, where A is stored by rows and B by columns.

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>

func.func @add(%A: tensor<8x8xf64, #CSR>, %B: tensor<8x8xf64, #CSC>) -> tensor<8x8xf64, #CSR> {
  %empty = tensor.empty() : tensor<8x8xf64, #CSR>
  %C = linalg.add ins(%A, %B : tensor<8x8xf64, #CSR>, tensor<8x8xf64, #CSC>)
                  outs(%empty : tensor<8x8xf64, #CSR>) -> tensor<8x8xf64, #CSR>
  return %C : tensor<8x8xf64, #CSR>
}
