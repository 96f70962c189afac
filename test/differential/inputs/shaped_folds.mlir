func.func @casts(%a: tensor<4x?xf32>, %u: tensor<*xf32>, %x: f32, %i: index) -> (tensor<?x8xf32>, tensor<?x?xf32>, tensor<?x?xf32>, f32, index, index, tensor<4x?xi32>) {
  %c0 = arith.constant 0 : index
  %0 = tensor.cast %a : tensor<4x?xf32> to tensor<?x?xf32>
  %1 = tensor.cast %0 : tensor<?x?xf32> to tensor<?x8xf32>
  %2 = tensor.cast %u : tensor<*xf32> to tensor<4x?xf32>
  %3 = tensor.cast %2 : tensor<4x?xf32> to tensor<?x?xf32>
  %4 = tensor.insert %x into %0[%i, %i] : tensor<?x?xf32>
  %5 = tensor.extract %0[%i, %i] : tensor<?x?xf32>
  %6 = tensor.dim %4, %c0 : tensor<?x?xf32>
  %7 = tensor.rank %0 : tensor<?x?xf32>
  %8 = tensor.bitcast %a : tensor<4x?xf32> to tensor<4x?xui32>
  %9 = tensor.bitcast %8 : tensor<4x?xui32> to tensor<4x?xi32>
  return %1, %3, %4, %5, %6, %7, %9 : tensor<?x8xf32>, tensor<?x?xf32>, tensor<?x?xf32>, f32, index, index, tensor<4x?xi32>
}
// -----
func.func @creation(%n: index, %x: f32, %shape: tensor<2xi32>) -> (tensor<?x?xf32>, tensor<3x?xf32>, index, index, tensor<?xindex>, tensor<?xf32>, index, index) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %0 = tensor.empty(%c4, %n) : tensor<?x?xf32>
  %1 = tensor.empty(%n, %n) : tensor<?x?xf32>
  %2 = tensor.cast %1 : tensor<?x?xf32> to tensor<3x?xf32>
  %3 = tensor.dim %0, %c1 : tensor<?x?xf32>
  %4 = tensor.generate %c4 {
  ^bb0(%i: index):
    %s = arith.muli %i, %n : index
    tensor.yield %s : index
  } : tensor<?xindex>
  %5 = tensor.extract %4[%n] : tensor<?xindex>
  %6 = tensor.splat %x[%c4] : tensor<?xf32>
  %7 = tensor.reshape %6(%shape) : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %8 = tensor.dim %7, %c1 : tensor<?x?xf32>
  %9 = bufferization.alloc_tensor(%c4, %n) size_hint=%n : tensor<?x?xf32>
  %10 = tensor.dim %9, %c1 : tensor<?x?xf32>
  return %0, %2, %3, %5, %4, %6, %8, %10 : tensor<?x?xf32>, tensor<3x?xf32>, index, index, tensor<?xindex>, tensor<?xf32>, index, index
}
// -----
func.func @elements(%x: f32, %t: tensor<4xf32>, %i: index) -> (f32, f32, f32, f32, f32, f32, tensor<2xf32>, tensor<3xf32>, tensor<2xf32>, f32, tensor<2xf32>, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %dense = arith.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %splat = arith.constant dense<1.0> : tensor<2xf32>
  %sparse = arith.constant sparse<[[1]], [5.0]> : tensor<9xf32>
  %0 = tensor.extract %dense[%c1] : tensor<2xf32>
  %1 = tensor.extract %sparse[%c1] : tensor<9xf32>
  %2 = tensor.extract %sparse[%c0] : tensor<9xf32>
  %pair = tensor.from_elements %one, %x : tensor<2xf32>
  %3 = tensor.extract %pair[%c1] : tensor<2xf32>
  %set = tensor.insert %x into %t[%c1] : tensor<4xf32>
  %4 = tensor.extract %set[%c1] : tensor<4xf32>
  %seti = tensor.insert %x into %t[%i] : tensor<4xf32>
  %5 = tensor.extract %seti[%i] : tensor<4xf32>
  %6 = tensor.from_elements %one, %0 : tensor<2xf32>
  %7 = tensor.splat %one : tensor<3xf32>
  %8 = tensor.insert %one into %splat[%i] : tensor<2xf32>
  %9 = tensor.extract %splat[%i] : tensor<2xf32>
  %10 = tensor.insert %one into %dense[%c0] : tensor<2xf32>
  %all = tensor.splat %x : tensor<3xf32>
  %11 = tensor.extract %all[%i] : tensor<3xf32>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11 : f32, f32, f32, f32, f32, f32, tensor<2xf32>, tensor<3xf32>, tensor<2xf32>, f32, tensor<2xf32>, f32
}
// -----
func.func @slices(%t: tensor<8x8xf32>, %p: tensor<2xf32>, %n: index) -> (tensor<?xf32>, tensor<?x?xf32>, tensor<3xf32>, tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>, tensor<?xf32>, index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %any = tensor.cast %t : tensor<8x8xf32> to tensor<?x?xf32>
  %0 = tensor.extract_slice %any[%c2, %n] [1, %c2] [1, %c2] : tensor<?x?xf32> to tensor<?xf32>
  %some = tensor.cast %p : tensor<2xf32> to tensor<?xf32>
  %1 = tensor.insert_slice %some into %any[%n, 0] [1, %n] [1, 1] : tensor<?xf32> into tensor<?x?xf32>
  %row = tensor.extract_slice %t[0, 0] [1, %n] [1, 1] : tensor<8x8xf32> to tensor<?xf32>
  %2 = tensor.cast %row : tensor<?xf32> to tensor<3xf32>
  %3 = tensor.insert_slice %row into %t[0, 0] [1, %n] [1, 1] : tensor<?xf32> into tensor<8x8xf32>
  %4 = tensor.extract_slice %t[0, 0] [8, 8] [1, 1] : tensor<8x8xf32> to tensor<8x8xf32>
  %5 = tensor.insert_slice %row into %t[%c2, 0] [%c2, 1] [1, 1] : tensor<?xf32> into tensor<8x8xf32>
  %6 = tensor.insert_slice %row into %t[1, 0] [1, %n] [1, 1] : tensor<?xf32> into tensor<8x8xf32>
  %7 = tensor.extract_slice %6[1, 0] [1, %n] [1, 1] : tensor<8x8xf32> to tensor<?xf32>
  %8 = tensor.dim %row, %c0 : tensor<?xf32>
  return %0, %1, %2, %3, %4, %5, %7, %8 : tensor<?xf32>, tensor<?x?xf32>, tensor<3xf32>, tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>, tensor<?xf32>, index
}
// -----
func.func @padding(%t: tensor<4xf32>, %d: tensor<?xf32>, %x: f32, %n: index) -> (tensor<?xf32>, tensor<?xf32>, tensor<9xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %any = tensor.cast %t : tensor<4xf32> to tensor<?xf32>
  %0 = tensor.pad %any low[%c2] high[1] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  %1 = tensor.pad %t low[%c0] high[0] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<4xf32> to tensor<?xf32>
  %2 = tensor.pad %d low[%n] high[0] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  %3 = tensor.cast %2 : tensor<?xf32> to tensor<9xf32>
  %4 = tensor.pad %d low[%n] high[1] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  %5 = tensor.pad %4 low[2] high[3] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  return %0, %1, %3, %5 : tensor<?xf32>, tensor<?xf32>, tensor<9xf32>, tensor<?xf32>
}
// -----
func.func @concat(%a: tensor<2x?xf32>, %b: tensor<3x4xf32>) -> (tensor<?x?xf32>, tensor<?x?xf32>) {
  %0 = tensor.concat dim(0) %a, %b : (tensor<2x?xf32>, tensor<3x4xf32>) -> tensor<?x?xf32>
  %1 = tensor.concat dim(1) %b : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %2 = tensor.cast %1 : tensor<3x4xf32> to tensor<?x?xf32>
  return %0, %2 : tensor<?x?xf32>, tensor<?x?xf32>
}
// -----
func.func @reshapes(%t: tensor<2x3x4xf32>, %d: tensor<?xf32>, %n: index, %x: f32, %v: tensor<12xf32>) -> (tensor<24xf32>, tensor<2x3x4xf32>, tensor<2x12xf32>, tensor<?xf32>, tensor<?x4xf32>, tensor<2x2xf32>, tensor<?x4xf32>, tensor<2x2xf32>) {
  %c3 = arith.constant 3 : index
  %0 = tensor.collapse_shape %t [[0, 1], [2]] : tensor<2x3x4xf32> into tensor<6x4xf32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<6x4xf32> into tensor<24xf32>
  %2 = tensor.expand_shape %0 [[0, 1], [2]] output_shape [2, 3, 4] : tensor<6x4xf32> into tensor<2x3x4xf32>
  %3 = tensor.expand_shape %1 [[0, 1]] output_shape [2, 12] : tensor<24xf32> into tensor<2x12xf32>
  %any = tensor.cast %t : tensor<2x3x4xf32> to tensor<?x3x4xf32>
  %4 = tensor.collapse_shape %any [[0, 1, 2]] : tensor<?x3x4xf32> into tensor<?xf32>
  %5 = tensor.expand_shape %d [[0, 1, 2]] output_shape [%n, 2, 4] : tensor<?xf32> into tensor<?x2x4xf32>
  %6 = tensor.collapse_shape %5 [[0, 1], [2]] : tensor<?x2x4xf32> into tensor<?x4xf32>
  %four = tensor.splat %x : tensor<4xf32>
  %7 = tensor.expand_shape %four [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
  %some = tensor.cast %v : tensor<12xf32> to tensor<?xf32>
  %8 = tensor.expand_shape %some [[0, 1]] output_shape [%c3, 4] : tensor<?xf32> into tensor<?x4xf32>
  %cst = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %9 = tensor.expand_shape %cst [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
  return %1, %2, %3, %4, %6, %7, %8, %9 : tensor<24xf32>, tensor<2x3x4xf32>, tensor<2x12xf32>, tensor<?xf32>, tensor<?x4xf32>, tensor<2x2xf32>, tensor<?x4xf32>, tensor<2x2xf32>
}
// -----
memref.global "private" constant @ones : memref<2xf32> = dense<1.0>
func.func @allocations(%n: index, %x: f32, %m: memref<?xf32>, %t: tensor<4xf32>) -> (memref<?x?xf32>, index, f32, memref<?xf32>, memref<?xf32>, f32) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %0 = memref.alloc(%c4, %n) {alignment = 16} : memref<?x?xf32>
  %1 = memref.dim %0, %c1 : memref<?x?xf32>
  %2 = memref.load %0[%n, %n] : memref<?x?xf32>
  %3 = memref.alloc(%n) : memref<?xf32>
  memref.store %x, %3[%n] : memref<?xf32>
  memref.dealloc %3 : memref<?xf32>
  %4 = memref.alloca(%c4) : memref<?xf32>
  memref.store %x, %4[%n] : memref<?xf32>
  memref.copy %4, %m : memref<?xf32> to memref<?xf32>
  memref.copy %m, %m : memref<?xf32> to memref<?xf32>
  %5 = memref.realloc %m(%c4) : memref<?xf32> to memref<?xf32>
  %6 = memref.realloc %5(%n) : memref<?xf32> to memref<?xf32>
  %7 = memref.alloca() : memref<4xf32>
  memref.store %x, %7[%n] : memref<4xf32>
  %8 = bufferization.alloc_tensor() : tensor<4xf32>
  %9 = bufferization.alloc_tensor() copy(%t) : tensor<4xf32>
  %10 = bufferization.to_tensor %7 : memref<4xf32> to tensor<4xf32>
  %11 = bufferization.materialize_in_destination %t in %t : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %12 = bufferization.clone %m : memref<?xf32> to memref<?xf32>
  bufferization.dealloc_tensor %t : tensor<4xf32>
  %g = memref.get_global @ones : memref<2xf32>
  %13 = memref.load %g[%n] : memref<2xf32>
  return %0, %1, %2, %4, %5, %13 : memref<?x?xf32>, index, f32, memref<?xf32>, memref<?xf32>, f32
}
// -----
func.func @views(%m: memref<8x8xf32>, %n: index, %bytes: memref<64xi8>, %v: memref<?xf32>, %s: memref<4xf32, strided<[?]>>) -> (memref<?xf32, strided<[?], offset: ?>>, memref<8x8xf32, strided<[8, 1]>>, index, index, index, memref<?xf32>, memref<?xf32, strided<[1]>>, memref<?xf32>, index, memref<?xf32, strided<[1]>>, index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %any = memref.cast %m : memref<8x8xf32> to memref<?x?xf32>
  %0 = memref.subview %any[%c2, %n] [1, %c2] [1, %c2] : memref<?x?xf32> to memref<?xf32, strided<[?], offset: ?>>
  %1 = memref.subview %m[0, 0] [8, 8] [1, 1] : memref<8x8xf32> to memref<8x8xf32, strided<[8, 1]>>
  %b, %o, %sz:2, %st:2 = memref.extract_strided_metadata %any : memref<?x?xf32> -> memref<f32>, index, index, index, index, index
  %2 = memref.view %bytes[%c0][%c2] : memref<64xi8> to memref<?xf32>
  %3 = memref.reinterpret_cast %any to offset: [0], sizes: [%c2], strides: [1] : memref<?x?xf32> to memref<?xf32, strided<[1]>>
  %4 = memref.collapse_shape %any [[0, 1]] : memref<?x?xf32> into memref<?xf32>
  %5 = memref.subview %v[0] [%n] [1] : memref<?xf32> to memref<?xf32, strided<[1]>>
  %6 = memref.dim %5, %c0 : memref<?xf32, strided<[1]>>
  %7 = memref.reinterpret_cast %v to offset: [0], sizes: [%n], strides: [1] : memref<?xf32> to memref<?xf32, strided<[1]>>
  %8 = memref.dim %7, %c0 : memref<?xf32, strided<[1]>>
  %plain = memref.cast %s : memref<4xf32, strided<[?]>> to memref<4xf32>
  memref.copy %plain, %v : memref<4xf32> to memref<?xf32>
  return %0, %1, %o, %sz#0, %st#0, %2, %3, %4, %6, %7, %8 : memref<?xf32, strided<[?], offset: ?>>, memref<8x8xf32, strided<[8, 1]>>, index, index, index, memref<?xf32>, memref<?xf32, strided<[1]>>, memref<?xf32>, index, memref<?xf32, strided<[1]>>, index
}
// -----
func.func @bridges(%t: tensor<4xf32>, %d: tensor<?xf32>, %m: memref<?xf32>, %s: memref<?xf32, strided<[?], offset: ?>>, %i: index) -> (memref<?xf32>, f32, index, index, memref<?xf32>, memref<?xf32, strided<[?], offset: ?>>, tensor<?xf32>, memref<?xf32, strided<[?], offset: ?>>) {
  %c0 = arith.constant 0 : index
  %any = tensor.cast %t : tensor<4xf32> to tensor<?xf32>
  %0 = bufferization.to_buffer %any : tensor<?xf32> to memref<?xf32>
  %1 = bufferization.to_buffer %d : tensor<?xf32> to memref<?xf32>
  %back = bufferization.to_tensor %1 : memref<?xf32> to tensor<?xf32>
  %2 = memref.load %1[%i] : memref<?xf32>
  %3 = memref.dim %1, %c0 : memref<?xf32>
  %4 = bufferization.to_tensor %m : memref<?xf32> to tensor<?xf32>
  %5 = tensor.dim %4, %c0 : tensor<?xf32>
  %6 = bufferization.to_tensor %s : memref<?xf32, strided<[?], offset: ?>> to tensor<?xf32>
  %7 = bufferization.to_buffer %6 : tensor<?xf32> to memref<?xf32>
  %8 = bufferization.to_buffer %4 : tensor<?xf32> to memref<?xf32, strided<[?], offset: ?>>
  %9 = bufferization.to_buffer %any : tensor<?xf32> to memref<?xf32, strided<[?], offset: ?>>
  return %0, %2, %3, %5, %7, %8, %back, %9 : memref<?xf32>, f32, index, index, memref<?xf32>, memref<?xf32, strided<[?], offset: ?>>, tensor<?xf32>, memref<?xf32, strided<[?], offset: ?>>
}
