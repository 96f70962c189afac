// C = A B with all three sparse. Each row of C is gathered in a workspace, and then compressed.

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

func.func @spgemm(%a: tensor<?x?xf64, #CSR>, %b: tensor<?x?xf64, #CSR>) -> tensor<?x?xf64, #CSR> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %a, %c0 : tensor<?x?xf64, #CSR>
  %columns = tensor.dim %b, %c1 : tensor<?x?xf64, #CSR>
  %empty = tensor.empty(%rows, %columns) : tensor<?x?xf64, #CSR>
  %c = linalg.matmul ins(%a, %b : tensor<?x?xf64, #CSR>, tensor<?x?xf64, #CSR>)
                     outs(%empty : tensor<?x?xf64, #CSR>) -> tensor<?x?xf64, #CSR>
  return %c : tensor<?x?xf64, #CSR>
}
