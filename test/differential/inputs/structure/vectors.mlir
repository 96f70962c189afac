func.func @r2(%m: memref<?x?xf32>, %i: index, %j: index, %p: f32, %k: vector<3x4xi1>) -> vector<3x4xf32> {
  %v = vector.transfer_read %m[%i, %j], %p, %k : memref<?x?xf32>, vector<3x4xf32>
  return %v : vector<3x4xf32>
}
// -----
func.func @w3(%m: memref<?x?x?xf32>, %i: index, %j: index, %v: vector<2x3x4xf32>, %k: vector<2x3x4xi1>) {
  vector.transfer_write %v, %m[%i, %j, %j], %k {in_bounds = [true, false, true]} : vector<2x3x4xf32>, memref<?x?x?xf32>
  return
}
// -----
func.func @r1(%m: memref<?x?xf32>, %i: index, %j: index, %p: f32, %k: vector<4xi1>) -> vector<4xf32> {
  %v = vector.transfer_read %m[%i, %j], %p, %k {permutation_map = affine_map<(a,b)->(a)>} : memref<?x?xf32>, vector<4xf32>
  vector.transfer_write %v, %m[%j, %i] {permutation_map = affine_map<(a,b)->(a)>} : vector<4xf32>, memref<?x?xf32>
  return %v : vector<4xf32>
}
// -----
func.func @rt(%m: memref<?x?xf32>, %i: index, %j: index, %p: f32) -> (vector<3x4xf32>, vector<3x4xf32>) {
  %v = vector.transfer_read %m[%i, %j], %p {permutation_map = affine_map<(a,b)->(b,a)>} : memref<?x?xf32>, vector<3x4xf32>
  %w = vector.transfer_read %m[%i, %j], %p {in_bounds=[true,false], permutation_map = affine_map<(a,b)->(0,b)>} : memref<?x?xf32>, vector<3x4xf32>
  vector.transfer_write %v, %m[%j, %i] {permutation_map = affine_map<(a,b)->(b,a)>} : vector<3x4xf32>, memref<?x?xf32>
  return %v, %w : vector<3x4xf32>, vector<3x4xf32>
}
// -----
func.func @p(%a: vector<2x3xf32>, %b: vector<4xi1>, %c: vector<f32>, %d: vector<[4]xui8>, %e: vector<2xsi3>) {
  vector.print %a : vector<2x3xf32>
  vector.print %b : vector<4xi1> punctuation <comma>
  vector.print %c : vector<f32>
  vector.print %d : vector<[4]xui8>
  vector.print %e : vector<2xsi3>
  return
}
// -----
func.func @t(%m: tensor<?x?xf32>, %i: index, %v: vector<2x4xf32>) -> tensor<?x?xf32> {
  %r = vector.transfer_write %v, %m[%i, %i] : vector<2x4xf32>, tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
