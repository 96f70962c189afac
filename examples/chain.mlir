// y = (A B) x, written in the order that forms A B.

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!Matrix = tensor<10000x10000xf64, #CSR>
!Vector = tensor<10000xf64>

func.func @chain(%A: !Matrix {sparse_opt.stats = {entries = 200000}},
                 %B: !Matrix {sparse_opt.stats = {entries = 50000, largest = array<i64: 40, 12>}},
                 %x: !Vector) -> !Vector {
  %empty = tensor.empty() : !Matrix
  %AB = linalg.matmul ins(%A, %B : !Matrix, !Matrix) outs(%empty : !Matrix) -> !Matrix
  %zeros = arith.constant dense<0.0> : !Vector
  %y = linalg.matvec ins(%AB, %x : !Matrix, !Vector) outs(%zeros : !Vector) -> !Vector
  return %y : !Vector
}
