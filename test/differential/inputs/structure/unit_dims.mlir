func.func @a(%a: tensor<1x?x1x1xf32>, %o: tensor<1x1xf32>, %c: f32) -> tensor<1x1xf32> {
  %e = tensor.empty() : tensor<1x1xf32>
  %f = linalg.fill ins(%c : f32) outs(%e : tensor<1x1xf32>) -> tensor<1x1xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(a,b,c,d)->(a,b,c,d)>, affine_map<(a,b,c,d)->(a,d)>], iterator_types = ["parallel","reduction","reduction","parallel"]} ins(%a : tensor<1x?x1x1xf32>) outs(%f : tensor<1x1xf32>) {
  ^bb0(%x: f32, %y: f32):
    %s = arith.addf %x, %y : f32
    linalg.yield %s : f32
  } -> tensor<1x1xf32>
  return %r : tensor<1x1xf32>
}
// -----
func.func @b(%a: tensor<1x?x1x1xf32>, %c: f32) -> tensor<1x?xf32> {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c1 : tensor<1x?x1x1xf32>
  %e = tensor.empty(%n) : tensor<1x?xf32>
  %f = linalg.fill ins(%c : f32) outs(%e : tensor<1x?xf32>) -> tensor<1x?xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(a,b,c,d)->(a,b,c,d)>, affine_map<(a,b,c,d)->(a,b)>], iterator_types = ["parallel","parallel","reduction","reduction"]} ins(%a : tensor<1x?x1x1xf32>) outs(%f : tensor<1x?xf32>) attrs = {k} {
  ^bb0(%x: f32, %y: f32):
    %s = arith.addf %x, %y : f32
    linalg.yield %s : f32
  } -> tensor<1x?xf32>
  return %r : tensor<1x?xf32>
}
// -----
func.func @c(%a: tensor<?x1x?xi32>, %o: tensor<?x1x?x1x?xi32>) -> tensor<?x1x?x1x?xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i,j,k,l,m)->(i,k,m)>, affine_map<(i,j,k,l,m)->(i,k,j,l,m)>], iterator_types = ["parallel","parallel","parallel","parallel","parallel"]} ins(%a : tensor<?x1x?xi32>) outs(%o : tensor<?x1x?x1x?xi32>) {
  ^bb0(%x: i32, %y: i32):
    %i = linalg.index 2 : index
    %j = linalg.index 4 : index
    %k = arith.subi %i, %j : index
    %s = arith.index_cast %k : index to i32
    %t = arith.addi %s, %x : i32
    linalg.yield %t : i32
  } -> tensor<?x1x?x1x?xi32>
  return %r : tensor<?x1x?x1x?xi32>
}
// -----
func.func @m(%a: memref<?x1x?xf32>, %s: memref<1x4xf32, strided<[?, 1]>>, %o: memref<1x?x?xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i,j,k)->(j,0,k)>, affine_map<(i,j,k)->(i,0)>, affine_map<(i,j,k)->(i,j,k)>], iterator_types = ["parallel","parallel","parallel"]} ins(%a, %s : memref<?x1x?xf32>, memref<1x4xf32, strided<[?, 1]>>) outs(%o : memref<1x?x?xf32>) {
  ^bb0(%x: f32, %z: f32, %y: f32):
    %t = arith.addf %x, %z : f32
    linalg.yield %t : f32
  }
  return
}
// -----
func.func @p(%a: tensor<1x?x1x5xf32>, %n: index, %d: tensor<9x9x9xf32>) -> (tensor<1x?x3x5xf32>, tensor<1x?x1xf32>, tensor<9x9x9xf32>) {
  %z = arith.constant 0.0 : f32
  %p = tensor.pad %a low[0, %n, 1, 0] high[0, 2, 1, 0] { ^bb0(%i: index, %j: index, %k: index, %l: index): tensor.yield %z : f32 } : tensor<1x?x1x5xf32> to tensor<1x?x3x5xf32>
  %s = tensor.extract_slice %d[0, 1, 2][1, %n, 1][1, 1, 1] : tensor<9x9x9xf32> to tensor<1x?x1xf32>
  %t = tensor.insert_slice %s into %d[3, 1, 2][1, %n, 1][1, 1, 1] : tensor<1x?x1xf32> into tensor<9x9x9xf32>
  return %p, %s, %t : tensor<1x?x3x5xf32>, tensor<1x?x1xf32>, tensor<9x9x9xf32>
}
