func.func @a(%t: tensor<4xf32>, %x: f32, %i: index) -> (f32, f32) {
  %e = tensor.extract_slice %t[0][2][1] : tensor<4xf32> to tensor<2xf32>
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  %v = tensor.insert %x into %u[%i] : tensor<4xf32>
  %c = arith.constant dense<1.0> : tensor<4xf32>
  %d = tensor.insert %x into %c[%i] : tensor<4xf32>
  %y = tensor.extract %u[%i] : tensor<4xf32>
  %r = scf.for %k = %i to %i step %i iter_args(%a = %v) -> tensor<4xf32> {
    %w = tensor.insert %x into %a[%i] : tensor<4xf32>
    scf.yield %w : tensor<4xf32>
  }
  %z = tensor.extract %r[%i] : tensor<4xf32>
  return %y, %z : f32, f32
}
// -----
func.func @b(%t: tensor<4xf32, 1>, %x: f32, %i: index) -> tensor<4xf32, 1> {
  %u = tensor.insert %x into %t[%i] : tensor<4xf32, 1>
  return %u : tensor<4xf32, 1>
}
