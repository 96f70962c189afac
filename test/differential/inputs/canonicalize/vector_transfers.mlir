func.func @rows(%t: tensor<3x2xf32>, %u: vector<2xf32>, %v: vector<2xf32>, %pad: f32) -> (vector<2xf32>, tensor<3x2xf32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %first = vector.transfer_write %u, %t[%c0, %c0] : vector<2xf32>, tensor<3x2xf32>
  %last = vector.transfer_write %v, %first[%c2, %c0] : vector<2xf32>, tensor<3x2xf32>
  %back = vector.transfer_read %last[%c0, %c0], %pad : tensor<3x2xf32>, vector<2xf32>
  %again = vector.transfer_write %v, %last[%c0, %c0] : vector<2xf32>, tensor<3x2xf32>
  return %back, %again : vector<2xf32>, tensor<3x2xf32>
}

// -----

func.func @put_back(%t: tensor<2x3xf32>, %other: tensor<2x3xf32>, %pad: f32) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
  %c0 = arith.constant 0 : index
  %all = vector.constant_mask [2, 3] : vector<2x3xi1>
  %v = vector.transfer_read %t[%c0, %c0], %pad, %all : tensor<2x3xf32>, vector<2x3xf32>
  %same = vector.transfer_write %v, %t[%c0, %c0] : vector<2x3xf32>, tensor<2x3xf32>
  %copy = vector.transfer_write %v, %other[%c0, %c0] : vector<2x3xf32>, tensor<2x3xf32>
  return %same, %copy : tensor<2x3xf32>, tensor<2x3xf32>
}

// -----

func.func @read_turned(%t: tensor<3x3xf32>, %v: vector<2x3xf32>, %pad: f32) -> vector<3x4x2xf32> {
  %c0 = arith.constant 0 : index
  %full = vector.transfer_write %v, %t[%c0, %c0] : vector<2x3xf32>, tensor<3x3xf32>
  %r = vector.transfer_read %full[%c0, %c0], %pad {permutation_map = affine_map<(i, j) -> (j, 0, i)>} : tensor<3x3xf32>, vector<3x4x2xf32>
  return %r : vector<3x4x2xf32>
}

// -----

func.func @tile(%v: vector<4xf32>, %scratch: tensor<4xf32>, %t: tensor<9xf32>) -> tensor<9xf32> {
  %c0 = arith.constant 0 : index
  %full = vector.transfer_write %v, %scratch[%c0] : vector<4xf32>, tensor<4xf32>
  %part = tensor.extract_slice %full[0] [3] [1] : tensor<4xf32> to tensor<3xf32>
  %r = tensor.insert_slice %part into %t[5] [3] [1] : tensor<3xf32> into tensor<9xf32>
  return %r : tensor<9xf32>
}
