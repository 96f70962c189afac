// Prints the results of ops on plain tensors.
func.func @show(%t: tensor<?x?xi32>) {
  %zero = arith.constant 0 : index
  %past = arith.constant -1 : i32
  %v = vector.transfer_read %t[%zero, %zero], %past : tensor<?x?xi32>, vector<4x6xi32>
  vector.print %v : vector<4x6xi32>
  return
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %nine = arith.constant 9 : i32
  %a = tensor.generate %c2, %c3 {
  ^bb0(%i: index, %j: index):
    %n = affine.linearize_index [%i, %j] by (2, 3) : index
    %x = arith.index_cast %n : index to i32
    tensor.yield %x : i32
  } : tensor<?x?xi32>
  %b = tensor.insert %nine into %a[%c1, %c2] : tensor<?x?xi32>
  call @show(%a) : (tensor<?x?xi32>) -> ()
  call @show(%b) : (tensor<?x?xi32>) -> ()

  %padded = tensor.pad %b low[%c1, %c2] high[%c1, %c1] {
  ^bb0(%i: index, %j: index):
    %x = arith.index_cast %j : index to i32
    tensor.yield %x : i32
  } : tensor<?x?xi32> to tensor<?x?xi32>
  call @show(%padded) : (tensor<?x?xi32>) -> ()
  %row = tensor.extract_slice %padded[2, 1] [1, 3] [1, 2] : tensor<?x?xi32> to tensor<3xi32>
  %moved = tensor.insert_slice %row into %padded[0, 5] [3, 1] [1, 1]
    : tensor<3xi32> into tensor<?x?xi32>
  call @show(%moved) : (tensor<?x?xi32>) -> ()

  %wide = arith.constant dense_resource<six> : tensor<2x3xi32>
  %flat = tensor.collapse_shape %wide [[0, 1]] : tensor<2x3xi32> into tensor<6xi32>
  %known = tensor.expand_shape %flat [[0, 1]] output_shape [3, 2]
    : tensor<6xi32> into tensor<3x2xi32>
  %tall = tensor.cast %known : tensor<3x2xi32> to tensor<?x?xi32>
  %shape = tensor.from_elements %c3, %c2 : tensor<2xindex>
  %other = tensor.reshape %a(%shape) : (tensor<?x?xi32>, tensor<2xindex>) -> tensor<?x?xi32>
  %joined = tensor.concat dim(1) %tall, %other : (tensor<?x?xi32>, tensor<?x?xi32>) -> tensor<?x?xi32>
  call @show(%joined) : (tensor<?x?xi32>) -> ()

  %nines = tensor.splat %nine[%c2, %c2] : tensor<?x?xi32>
  %product = linalg.matmul ins(%a, %tall : tensor<?x?xi32>, tensor<?x?xi32>)
                           outs(%nines : tensor<?x?xi32>) -> tensor<?x?xi32>
  %less = arith.subi %product, %nines : tensor<?x?xi32>
  %turned = linalg.transpose ins(%less : tensor<?x?xi32>) outs(%nines : tensor<?x?xi32>)
    permutation = [1, 0]
  call @show(%turned) : (tensor<?x?xi32>) -> ()
  %v = vector.broadcast %nine : i32 to vector<4xi32>
  %written = vector.transfer_write %v, %joined[%c1, %c2] : vector<4xi32>, tensor<?x?xi32>
  call @show(%written) : (tensor<?x?xi32>) -> ()
  return
}

{-#
  dialect_resources: {
    builtin: {
      six: "0x04000000010000000200000003000000040000000500000006000000"
    }
  }
#-}
