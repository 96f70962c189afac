func.func @one_row(%t: tensor<3x4xf32>, %row: tensor<1x1xf32>) -> (tensor<?x4xf32>, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %any = tensor.cast %t : tensor<3x4xf32> to tensor<?x4xf32>
  %piece = tensor.cast %row : tensor<1x1xf32> to tensor<?x1xf32>
  %r = scf.forall (%i, %j) = (2, %c0) to (3, %c4) step (5, %c1) shared_outs(%s = %any) -> tensor<?x4xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %piece into %s[%i, %j] [%c1, 1] [1, %c1] : tensor<?x1xf32> into tensor<?x4xf32>
    }
  }
  %n = tensor.dim %r, %c0 : tensor<?x4xf32>
  return %r, %n : tensor<?x4xf32>, index
}

// -----

func.func @only_read(%a: tensor<4xf32>, %b: tensor<4xf32>, %c: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %r:3 = scf.forall (%i) in (4) shared_outs(%x = %a, %y = %b, %z = %c) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
    %e = tensor.extract_slice %x[%i] [1] [1] : tensor<4xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %e into %y[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>
      tensor.parallel_insert_slice %e into %z[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>
    }
  }
  return %r#0, %r#2 : tensor<4xf32>, tensor<4xf32>
}

// -----

func.func @once_and_never(%t: tensor<4xf32>, %e: tensor<2xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %once = scf.forall (%i) = (1) to (2) step (1) shared_outs(%s = %t) -> tensor<4xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %e into %s[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  %never = scf.forall (%i) in (0) shared_outs(%s = %t) -> tensor<4xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %e into %s[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %once, %never : tensor<4xf32>, tensor<4xf32>
}
