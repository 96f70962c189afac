func.func @re(%m: memref<?xf32>, %s: memref<4xf32>, %n: index) -> (memref<?xf32>, memref<8xf32>) {
  %a = memref.realloc %m(%n) {alignment = 8} : memref<?xf32> to memref<?xf32>
  %b = memref.realloc %s : memref<4xf32> to memref<8xf32>
  return %a, %b : memref<?xf32>, memref<8xf32>
}
// -----
func.func @rs(%m: memref<*xf32>, %s: memref<3xi32>, %t: memref<2xindex>, %x: f32, %b: memref<4xf32>, %i: index) -> (memref<?x?x8xf32>, memref<4x?xf32>, f32) {
  %a = memref.reshape %m(%s) : (memref<*xf32>, memref<3xi32>) -> memref<?x?x8xf32>
  %c = memref.reshape %m(%t) : (memref<*xf32>, memref<2xindex>) -> memref<4x?xf32>
  %r = memref.atomic_rmw maximumf %x, %b[%i] : (f32, memref<4xf32>) -> f32
  return %a, %c, %r : memref<?x?x8xf32>, memref<4x?xf32>, f32
}
// -----
func.func @sm(%m: memref<?x?x4xf32, strided<[?, ?, 1], offset: ?>>, %k: memref<?x8xf32>, %i: index, %j: index) {
  %a = memref.subview %m[%i, 1, 0] [%j, 1, 2] [%i, 1, 2] : memref<?x?x4xf32, strided<[?, ?, 1], offset: ?>> to memref<?x2xf32, strided<[?, 2], offset: ?>>
  %e = memref.expand_shape %k [[0, 1], [2, 3]] output_shape [2, %j, 2, 4] : memref<?x8xf32> into memref<2x?x2x4xf32>
  %c = memref.collapse_shape %m [[0, 1], [2]] : memref<?x?x4xf32, strided<[?, ?, 1], offset: ?>> into memref<?x4xf32, strided<[?, 1], offset: ?>>
  %e2 = memref.expand_shape %m [[0, 1, 2], [3], [4]] output_shape [2, %j, 3, %i, 4] : memref<?x?x4xf32, strided<[?, ?, 1], offset: ?>> into memref<2x?x3x?x4xf32, strided<[?, ?, ?, ?, 1], offset: ?>>
  %al = memref.alloc(%i, %j) : memref<?x3x?xf32>
  %v = memref.subview %al[1, 0, 0] [1, 1, %i] [1, 1, 1] : memref<?x3x?xf32> to memref<?xf32, strided<[1], offset: ?>>
  %w = memref.subview %v[%j] [%i] [1] : memref<?xf32, strided<[1], offset: ?>> to memref<?xf32, strided<[1], offset: ?>>
  %p = memref.extract_aligned_pointer_as_index %w : memref<?xf32, strided<[1], offset: ?>> -> index
  "t.u"(%a, %e, %c, %e2, %w, %p) : (memref<?x2xf32, strided<[?, 2], offset: ?>>, memref<2x?x2x4xf32>, memref<?x4xf32, strided<[?, 1], offset: ?>>, memref<2x?x3x?x4xf32, strided<[?, ?, ?, ?, 1], offset: ?>>, memref<?xf32, strided<[1], offset: ?>>, index) -> ()
  return
}
