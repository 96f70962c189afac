func.func @there_and_back(%t: tensor<4x6xf32>, %x: f32) -> tensor<4x6xf32> {
  %tiles = tensor.empty() : tensor<2x2x2x3xf32>
  %p = linalg.pack %t padding_value(%x : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %tiles : tensor<4x6xf32> -> tensor<2x2x2x3xf32>
  %u = linalg.unpack %p outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %t : tensor<2x2x2x3xf32> -> tensor<4x6xf32>
  return %u : tensor<4x6xf32>
}

// -----

func.func @unpack_fewer(%p: tensor<3x2x4xf32>, %t: tensor<3x8xf32>, %x: f32) -> tensor<3x5xf32> {
  %filled = linalg.fill ins(%x : f32) outs(%t : tensor<3x8xf32>) -> tensor<3x8xf32>
  %u = linalg.unpack %p inner_dims_pos = [1] inner_tiles = [4] into %filled : tensor<3x2x4xf32> -> tensor<3x8xf32>
  %s = tensor.extract_slice %u[0, 0] [3, 5] [1, 1] : tensor<3x8xf32> to tensor<3x5xf32>
  return %s : tensor<3x5xf32>
}

// -----

func.func @pack_equal_elements(%t: tensor<5xf32>, %tiles: tensor<3x2xf32>, %x: f32) -> (tensor<3x2xf32>, tensor<3x2xf32>, tensor<3x2xf32>) {
  %filled = linalg.fill ins(%x : f32) outs(%t : tensor<5xf32>) -> tensor<5xf32>
  %a = linalg.pack %filled padding_value(%x : f32) inner_dims_pos = [0] inner_tiles = [2] into %tiles : tensor<5xf32> -> tensor<3x2xf32>
  %threes = arith.constant dense<3.0> : tensor<5xf32>
  %three = arith.constant 3.0 : f32
  %four = arith.constant 4.0 : f32
  %e = tensor.empty() : tensor<3x2xf32>
  %b = linalg.pack %threes padding_value(%three : f32) inner_dims_pos = [0] inner_tiles = [2] into %e : tensor<5xf32> -> tensor<3x2xf32>
  %c = linalg.pack %threes padding_value(%four : f32) inner_dims_pos = [0] inner_tiles = [2] into %e : tensor<5xf32> -> tensor<3x2xf32>
  return %a, %b, %c : tensor<3x2xf32>, tensor<3x2xf32>, tensor<3x2xf32>
}

// -----

func.func @pack_of_casts(%t: tensor<3x4xf32>, %tiles: tensor<3x2x2xf32>) -> tensor<?x2x?xf32> {
  %two = arith.constant 2 : index
  %any = tensor.cast %tiles : tensor<3x2x2xf32> to tensor<?x2x?xf32>
  %p = linalg.pack %t inner_dims_pos = [1] inner_tiles = [%two] into %any : tensor<3x4xf32> -> tensor<?x2x?xf32>
  return %p : tensor<?x2x?xf32>
}

// -----

func.func @padding_is_there(%t: tensor<2xf32>, %u: tensor<3xf32>, %x: f32) -> tensor<9xf32> {
  %e = tensor.empty() : tensor<9xf32>
  %filled = linalg.fill ins(%x : f32) outs(%e : tensor<9xf32>) -> tensor<9xf32>
  %first = tensor.insert_slice %u into %filled[0] [3] [1] : tensor<3xf32> into tensor<9xf32>
  %p = tensor.pad %t low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<2xf32> to tensor<5xf32>
  %r = tensor.insert_slice %p into %first[3] [5] [1] : tensor<5xf32> into tensor<9xf32>
  return %r : tensor<9xf32>
}

// -----

func.func @pad_filled(%t: tensor<?xf32>, %x: f32) -> tensor<?xf32> {
  %filled = linalg.fill ins(%x : f32) outs(%t : tensor<?xf32>) -> tensor<?xf32>
  %p = tensor.pad %filled low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %p : tensor<?xf32>
}

// -----

func.func @pad_rows_then_columns(%t: tensor<5x6xf32>) -> tensor<4x3xf32> {
  %one = arith.constant 1.0 : f32
  %rows = tensor.extract_slice %t[2, 0] [3, 6] [1, 1] : tensor<5x6xf32> to tensor<3x6xf32>
  %tall = tensor.pad %rows low[0, 0] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f32
  } : tensor<3x6xf32> to tensor<4x6xf32>
  %columns = tensor.extract_slice %tall[0, 4] [4, 2] [1, 1] : tensor<4x6xf32> to tensor<4x2xf32>
  %wide = tensor.pad %columns low[0, 0] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f32
  } : tensor<4x2xf32> to tensor<4x3xf32>
  return %wide : tensor<4x3xf32>
}

// -----

func.func @loop_keeps_size(%t: tensor<6xf32>, %x: f32) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %any = tensor.cast %t : tensor<6xf32> to tensor<?xf32>
  %r = scf.for %i = %c0 to %c6 step %c2 iter_args(%a = %any) -> tensor<?xf32> {
    %n = tensor.insert %x into %a[%i] : tensor<?xf32>
    scf.yield %n : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// -----

func.func @updates_of_casts(%t: tensor<2x3xf32>, %u: tensor<2x3xf32>, %v: vector<3xf32>) -> (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %a = tensor.cast %t : tensor<2x3xf32> to tensor<?x?xf32>
  %b = tensor.cast %u : tensor<2x3xf32> to tensor<?x?xf32>
  %row = vector.transfer_write %v, %a[%c0, %c0] : vector<3xf32>, tensor<?x?xf32>
  %soft = linalg.softmax dimension(1) ins(%a : tensor<?x?xf32>) outs(%b : tensor<?x?xf32>) -> tensor<?x?xf32>
  %copy = bufferization.materialize_in_destination %a in %b : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  return %row, %soft, %copy : tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>
}
