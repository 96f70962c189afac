func.func @elementwise(%a: tensor<?x3xf32>, %b: tensor<?x3xf32>, %c: i1) -> tensor<?x3xf32> {
  %root = math.sqrt %a fastmath<fast> : tensor<?x3xf32>
  %less = arith.cmpf olt, %root, %b : tensor<?x3xf32>
  %least = arith.select %less, %root, %b : tensor<?x3xi1>, tensor<?x3xf32>
  %r = arith.select %c, %least, %a : tensor<?x3xf32>
  return %r : tensor<?x3xf32>
}
// -----
func.func @pads(%a: tensor<?x3xindex>, %n: index) -> tensor<?x?xindex> {
  %p = tensor.pad %a low[%n, 1] high[2, 0] {
  ^bb0(%i: index, %j: index):
    %seven = arith.constant 7 : index
    tensor.yield %seven : index
  } : tensor<?x3xindex> to tensor<?x4xindex>
  %q = tensor.pad %p low[0, 0] high[1, %n] {
  ^bb0(%i: index, %j: index):
    tensor.yield %j : index
  } : tensor<?x4xindex> to tensor<?x?xindex>
  return %q : tensor<?x?xindex>
}
// -----
func.func @tiles(%t: tensor<8x6xf32>, %o: tensor<8x6xf32>) -> tensor<8x6xf32> {
  %r = scf.forall (%i) = (0) to (8) step (4) shared_outs(%s = %o) -> tensor<8x6xf32> {
    %in = tensor.extract_slice %t[%i, 0] [4, 6] [1, 1] : tensor<8x6xf32> to tensor<4x6xf32>
    %out = tensor.extract_slice %s[%i, 0] [4, 6] [1, 1] : tensor<8x6xf32> to tensor<4x6xf32>
    %p = linalg.softmax dimension(1) ins(%in : tensor<4x6xf32>) outs(%out : tensor<4x6xf32>) -> tensor<4x6xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %p into %s[%i, 0] [4, 6] [1, 1] : tensor<4x6xf32> into tensor<8x6xf32>
    }
  }
  return %r : tensor<8x6xf32>
}
// -----
func.func @masked(%t: tensor<5xf32>, %v: vector<8xf32>, %m: vector<8xi1>, %i: index) -> (tensor<5xf32>, f32) {
  %old = tensor.extract %t[%i] : tensor<5xf32>
  %r = vector.mask %m { vector.transfer_write %v, %t[%i] : vector<8xf32>, tensor<5xf32> } : vector<8xi1> -> tensor<5xf32>
  return %r, %old : tensor<5xf32>, f32
}
// -----
ml_program.global private @weights(dense<[1.0, 2.0]> : tensor<2xf32>) : tensor<2xf32>
func.func @weight(%i: index) -> f32 {
  %w = ml_program.global_load @weights : tensor<2xf32>
  %x = tensor.extract %w[%i] : tensor<2xf32>
  return %x : f32
}
