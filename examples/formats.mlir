// One matrix in several formats. Run it with `sparse-run examples/formats.mlir` to see their arrays.

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#BSR = #sparse_tensor.encoding<{
  map = (i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense)
}>

func.func @main() {
  %dense = arith.constant dense<[[1.0, 0.0, 0.0, 2.0],
                                 [0.0, 3.0, 0.0, 0.0],
                                 [0.0, 0.0, 0.0, 0.0],
                                 [0.0, 0.0, 4.0, 5.0]]> : tensor<4x4xf64>
  %csr = sparse_tensor.convert %dense : tensor<4x4xf64> to tensor<4x4xf64, #CSR>
  %csc = sparse_tensor.convert %csr : tensor<4x4xf64, #CSR> to tensor<4x4xf64, #CSC>
  %coo = sparse_tensor.convert %csc : tensor<4x4xf64, #CSC> to tensor<4x4xf64, #COO>
  %bsr = sparse_tensor.convert %coo : tensor<4x4xf64, #COO> to tensor<4x4xf64, #BSR>
  sparse_tensor.print %csr : tensor<4x4xf64, #CSR>
  sparse_tensor.print %csc : tensor<4x4xf64, #CSC>
  sparse_tensor.print %coo : tensor<4x4xf64, #COO>
  sparse_tensor.print %bsr : tensor<4x4xf64, #BSR>
  return
}
