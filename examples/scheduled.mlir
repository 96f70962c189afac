// y += A x, with A stored by columns. The schedule asks for rows all the same, and for threads.

#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
!Vector = tensor<?xf64>

func.func @by_rows(%A: tensor<?x?xf64, #CSC>, %x: !Vector, %y: !Vector) -> !Vector {
  %r = linalg.matvec {schedule = {order = [0, 1], parallel = [0]}}
         ins(%A, %x : tensor<?x?xf64, #CSC>, !Vector) outs(%y : !Vector) -> !Vector
  return %r : !Vector
}
