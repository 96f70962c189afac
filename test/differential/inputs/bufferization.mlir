func.func @still_read(%t: tensor<?xf32>, %x: f32, %i: index) -> (tensor<?xf32>, f32) {
  %0 = tensor.insert %x into %t[%i] : tensor<?xf32>
  %1 = tensor.insert %x into %0[%i] : tensor<?xf32>
  %2 = tensor.extract %t[%i] : tensor<?xf32>
  return %1, %2 : tensor<?xf32>, f32
}
// -----
func.func @constants(%x: f32, %i: index) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, f32, tensor<2xf32>) {
  %a = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %b = arith.constant dense<3.0> : tensor<2xf32>
  %c = arith.constant dense<3.0> : tensor<2xf32>
  %s = arith.constant sparse<[[1]], [3.0]> : tensor<2xf32>
  %d = arith.constant dense<1.0> : tensor<f32>
  %e = arith.constant dense<2.0> : tensor<f32>
  %0 = tensor.insert %x into %a[%i] : tensor<2xf32>
  %1 = linalg.fill ins(%x : f32) outs(%b : tensor<2xf32>) -> tensor<2xf32>
  %m = bufferization.to_buffer %c : tensor<2xf32> to memref<2xf32>
  %2 = memref.load %m[%i] : memref<2xf32>
  return %0, %1, %c, %2, %s : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, f32, tensor<2xf32>
}
// -----
func.func @structured(%a: tensor<?x?xf32>, %n: index, %x: f32) -> (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) {
  %e = tensor.empty(%n, %n) : tensor<?x?xf32>
  %0 = linalg.fill ins(%x : f32) outs(%e : tensor<?x?xf32>) -> tensor<?x?xf32>
  %1 = linalg.add ins(%0, %a : tensor<?x?xf32>, tensor<?x?xf32>) outs(%e : tensor<?x?xf32>) -> tensor<?x?xf32>
  %2 = linalg.matmul ins(%1, %a : tensor<?x?xf32>, tensor<?x?xf32>) outs(%1 : tensor<?x?xf32>) -> tensor<?x?xf32>
  %3 = linalg.fill ins(%x : f32) outs(%e : tensor<?x?xf32>) -> tensor<?x?xf32>
  %4 = linalg.fill ins(%x : f32) outs(%a : tensor<?x?xf32>) -> tensor<?x?xf32>
  %5 = linalg.transpose ins(%a : tensor<?x?xf32>) outs(%4 : tensor<?x?xf32>) permutation = [1, 0]
  return %2, %3, %5 : tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>
}
// -----
func.func @loops(%t: tensor<8xf32>, %u: tensor<8xf32>, %x: f32, %n: index) -> (tensor<8xf32>, tensor<8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> tensor<8xf32> {
    %old = tensor.extract %u[%i] : tensor<8xf32>
    %w = tensor.insert %x into %u[%c0] : tensor<8xf32>
    %new = tensor.extract %w[%i] : tensor<8xf32>
    %s = tensor.extract_slice %a[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
    %f = linalg.fill ins(%new : f32) outs(%s : tensor<2xf32>) -> tensor<2xf32>
    %r = tensor.insert_slice %f into %a[%i] [2] [1] : tensor<2xf32> into tensor<8xf32>
    scf.yield %r : tensor<8xf32>
  }
  %1:2 = scf.while (%a = %u, %i = %c0) : (tensor<8xf32>, index) -> (tensor<8xf32>, index) {
    %go = arith.cmpi ult, %i, %n : index
    scf.condition(%go) %a, %i : tensor<8xf32>, index
  } do {
  ^bb0(%a: tensor<8xf32>, %i: index):
    %r = tensor.insert %x into %a[%i] : tensor<8xf32>
    %j = arith.addi %i, %c1 : index
    scf.yield %r, %j : tensor<8xf32>, index
  }
  return %0, %1#0 : tensor<8xf32>, tensor<8xf32>
}
// -----
func.func @swapping(%t: tensor<8xf32>, %u: tensor<8xf32>, %n: index) -> (tensor<8xf32>, tensor<8xf32>) {
  %0:2 = scf.for %i = %n to %n step %n iter_args(%a = %t, %b = %u) -> (tensor<8xf32>, tensor<8xf32>) {
    scf.yield %b, %a : tensor<8xf32>, tensor<8xf32>
  }
  return %0#0, %0#1 : tensor<8xf32>, tensor<8xf32>
}
// -----
func.func @branches(%t: tensor<8xf32>, %u: tensor<8xf32>, %c: i1, %x: f32, %i: index) -> (tensor<8xf32>, tensor<8xf32>, f32) {
  %0 = scf.if %c -> tensor<8xf32> {
    %r = tensor.insert %x into %t[%i] : tensor<8xf32>
    scf.yield %r : tensor<8xf32>
  } else {
    scf.yield %t : tensor<8xf32>
  }
  %e = tensor.splat %x : tensor<8xf32>
  %1 = arith.select %c, %u, %e : tensor<8xf32>
  %2 = tensor.insert %x into %1[%i] : tensor<8xf32>
  %3 = tensor.extract %u[%i] : tensor<8xf32>
  return %0, %2, %3 : tensor<8xf32>, tensor<8xf32>, f32
}
// -----
func.func private @show(tensor<*xf32>)
func.func @set(%t: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
  %0 = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func @get(%t: tensor<4xf32> {bufferization.writable = false}, %i: index) -> f32 {
  %0 = tensor.extract %t[%i] : tensor<4xf32>
  return %0 : f32
}
func.func @calls(%t: tensor<4xf32>, %big: tensor<9xf32>, %x: f32, %i: index) -> (tensor<4xf32>, f32) {
  %0 = call @set(%t, %x, %i) : (tensor<4xf32>, f32, index) -> tensor<4xf32>
  %1 = call @get(%t, %i) : (tensor<4xf32>, index) -> f32
  %s = tensor.extract_slice %big[%i] [4] [2] : tensor<9xf32> to tensor<4xf32>
  %2 = call @get(%s, %i) : (tensor<4xf32>, index) -> f32
  %3:2 = call @calls(%t, %big, %x, %i) : (tensor<4xf32>, tensor<9xf32>, f32, index) -> (tensor<4xf32>, f32)
  return %0, %1 : tensor<4xf32>, f32
}
func.func @shown(%x: f32) {
  %t = tensor.splat %x : tensor<4xf32>
  %u = tensor.cast %t : tensor<4xf32> to tensor<*xf32>
  call @show(%u) : (tensor<*xf32>) -> ()
  return
}
// -----
func.func @making(%t: tensor<?x4xf32>, %x: f32, %n: index) -> (tensor<2x1xf32>, tensor<?xindex>, tensor<4x7xf32>, tensor<4x4xf32>) {
  %0 = tensor.from_elements %x, %x : tensor<2x1xf32>
  %1 = tensor.generate %n {
  ^bb0(%i: index):
    %s = arith.addi %i, %n : index
    tensor.yield %s : index
  } : tensor<?xindex>
  %e = tensor.splat %x : tensor<2x4xf32>
  %2 = tensor.pad %e low[0, 1] high[2, 2] { ^bb0(%i: index, %j: index): tensor.yield %x : f32 } : tensor<2x4xf32> to tensor<4x7xf32>
  %3 = tensor.concat dim(0) %e, %e : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<4x4xf32>
  return %0, %1, %2, %3 : tensor<2x1xf32>, tensor<?xindex>, tensor<4x7xf32>, tensor<4x4xf32>
}
// -----
func.func @reshaping(%t: tensor<2x4xf32>, %shape: tensor<1xindex>, %v: vector<2xf32>, %i: index, %x: f32, %m: memref<8xf32>) -> (tensor<8xf32>, tensor<2x2x2xf32>, tensor<?xf32>, vector<2xf32>) {
  %0 = tensor.collapse_shape %t [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  %1 = tensor.expand_shape %t [[0], [1, 2]] output_shape [2, 2, 2] : tensor<2x4xf32> into tensor<2x2x2xf32>
  %2 = tensor.reshape %t(%shape) : (tensor<2x4xf32>, tensor<1xindex>) -> tensor<?xf32>
  %3 = vector.transfer_write %v, %0[%i] : vector<2xf32>, tensor<8xf32>
  %4 = vector.transfer_read %3[%i], %x : tensor<8xf32>, vector<2xf32>
  bufferization.materialize_in_destination %3 in writable %m : (tensor<8xf32>, memref<8xf32>) -> ()
  return %3, %1, %2, %4 : tensor<8xf32>, tensor<2x2x2xf32>, tensor<?xf32>, vector<2xf32>
}
// -----
func.func @blocks(%t: tensor<4xf32>, %c: i1, %x: f32, %i: index) -> tensor<4xf32> {
  cf.br ^loop(%t : tensor<4xf32>)
^loop(%a: tensor<4xf32>):
  %0 = tensor.insert %x into %a[%i] : tensor<4xf32>
  cf.cond_br %c, ^loop(%0 : tensor<4xf32>), ^exit(%0 : tensor<4xf32>)
^exit(%r: tensor<4xf32>):
  return %r : tensor<4xf32>
}
