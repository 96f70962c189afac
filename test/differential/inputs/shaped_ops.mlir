memref.global "private" constant @table : memref<2x2xf32> = dense<[[1.0, 2.0], [3.0, 4.0]]> {alignment = 64 : i64}
memref.global @scratch : memref<4xi32> = uninitialized
memref.global "private" @outside : memref<f32>
func.func @tensors(%t: tensor<?x8xf32>, %u: tensor<*xf32>, %i: index, %x: f32, %shape: tensor<2xindex>, %at: tensor<3x2xindex>, %s: tensor<4x8xf32>) {
  %0 = tensor.empty(%i) {note} : tensor<?x8xf32>
  %1 = tensor.extract %t[%i, %i] {note} : tensor<?x8xf32>
  %2 = tensor.insert %x into %t[%i, %i] {note} : tensor<?x8xf32>
  %3 = tensor.dim {note} %t, %i : tensor<?x8xf32>
  %4 = tensor.cast %t {note} : tensor<?x8xf32> to tensor<*xf32>
  %5 = tensor.from_elements %x, %x {note} : tensor<2xf32>
  %6 = tensor.pad %t nofold low[1, %i] high[0, 2] {
  ^bb0(%a: index, %b: index):
    tensor.yield %x {note} : f32
  } {note} : tensor<?x8xf32> to tensor<?x?xf32>
  %7 = tensor.extract_slice %t[%i, 0] [1, 4] [1, %i] {note} : tensor<?x8xf32> to tensor<4xf32>
  %8 = tensor.insert_slice %7 into %t[%i, 0] [1, 4] [1, 2] {note} : tensor<4xf32> into tensor<?x8xf32>
  %9 = tensor.concat dim(0) %t, %s {note} : (tensor<?x8xf32>, tensor<4x8xf32>) -> tensor<?x8xf32>
  %10 = tensor.generate %i {
  ^bb0(%a: index):
    tensor.yield %a : index
  } {note} : tensor<?xindex>
  %11 = tensor.splat %x[%i] {note} : tensor<?xf32>
  %12 = tensor.splat %x : tensor<3xf32>
  %13 = tensor.reshape %u(%shape) {note} : (tensor<*xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  %14 = tensor.expand_shape %t [[0], [1, 2]] output_shape [%i, 2, 4] {note} : tensor<?x8xf32> into tensor<?x2x4xf32>
  %15 = tensor.collapse_shape %t [[0, 1]] {note} : tensor<?x8xf32> into tensor<?xf32>
  %16 = tensor.rank %u {note} : tensor<*xf32>
  %17 = tensor.bitcast %t {note} : tensor<?x8xf32> to tensor<?x8xi32>
  %18 = tensor.gather %s[%at] gather_dims([0, 1]) unique {note} : (tensor<4x8xf32>, tensor<3x2xindex>) -> tensor<3xf32>
  %19 = tensor.scatter %18 into %s[%at] scatter_dims([0, 1]) unique {note} : (tensor<3xf32>, tensor<4x8xf32>, tensor<3x2xindex>) -> tensor<4x8xf32>
  return
}
func.func @memrefs(%m: memref<?x8xf32>, %i: index, %x: f32, %bytes: memref<256xi8>, %shape: memref<2xindex>, %v: memref<?xf32>) {
  %0 = memref.alloc(%i) {alignment = 64 : i64} : memref<?x8xf32>
  %1 = memref.alloca()[%i] : memref<8xf32, strided<[1], offset: ?>>
  memref.dealloc %0 {note} : memref<?x8xf32>
  %2 = memref.load %m[%i, %i] {alignment = 8 : i64, nontemporal = true} : memref<?x8xf32>
  memref.store %x, %m[%i, %i] {nontemporal = false} : memref<?x8xf32>
  %3 = memref.dim {note} %m, %i : memref<?x8xf32>
  %4 = memref.cast %m {note} : memref<?x8xf32> to memref<*xf32>
  %5 = memref.subview %m[%i, 0] [1, 4] [1, 2] {note} : memref<?x8xf32> to memref<4xf32, strided<[2], offset: ?>>
  %6 = memref.realloc %v(%i) {alignment = 8 : i64} : memref<?xf32> to memref<?xf32>
  %7 = memref.realloc %v : memref<?xf32> to memref<4xf32>
  %8 = memref.get_global @table : memref<2x2xf32> {note}
  memref.copy %m, %0 {note} : memref<?x8xf32> to memref<?x8xf32>
  %9 = memref.reinterpret_cast %m to offset: [%i], sizes: [4, %i], strides: [8, 1] {note} : memref<?x8xf32> to memref<4x?xf32, strided<[8, 1], offset: ?>>
  %10 = memref.view %bytes[%i][%i] {note} : memref<256xi8> to memref<?xf32>
  %11 = memref.expand_shape %m [[0], [1, 2]] output_shape [%i, 2, 4] {note} : memref<?x8xf32> into memref<?x2x4xf32>
  %12 = memref.collapse_shape %m [[0, 1]] {note} : memref<?x8xf32> into memref<?xf32>
  %13 = memref.reshape %m(%shape) {note} : (memref<?x8xf32>, memref<2xindex>) -> memref<?x?xf32>
  %14:6 = memref.extract_strided_metadata %m : memref<?x8xf32> -> memref<f32>, index, index, index, index, index {note}
  %15 = memref.extract_aligned_pointer_as_index %m : memref<?x8xf32> -> index {note}
  %16 = memref.rank %4 {note} : memref<*xf32>
  %17 = memref.transpose %m (a, b) -> (b, a) {note} : memref<?x8xf32> to memref<8x?xf32, strided<[1, 8]>>
  %18 = memref.atomic_rmw addf %x, %v[%i] {note} : (f32, memref<?xf32>) -> f32
  memref.prefetch %v[%i], read, locality<1>, instr : memref<?xf32>
  memref.prefetch %m[%i, %i], write, locality<3>, data : memref<?x8xf32>
  %19 = memref.assume_alignment %m, 16 {note} : memref<?x8xf32>
  %20 = memref.alloca_scope -> (f32) {
    memref.alloca_scope.return {note} %x : f32
  } {note}
  memref.alloca_scope {
  }
  %21 = memref.memory_space_cast %v {note} : memref<?xf32> to memref<?xf32, 1>
  %22 = memref.generic_atomic_rmw %v[%i] : memref<?xf32> {
  ^bb0(%old: f32):
    memref.atomic_yield %old {note} : f32
  } {note}
  return
}
func.func @bridges(%t: tensor<?xf32>, %m: memref<?xf32>, %i: index, %c: i1) {
  %0 = bufferization.to_buffer %t read_only {note} : tensor<?xf32> to memref<?xf32>
  %1 = bufferization.to_tensor %m restrict writable {note} : memref<?xf32> to tensor<?xf32>
  %2 = bufferization.alloc_tensor(%i) size_hint=%i {memory_space = 1 : i64} : tensor<?xf32>
  %3 = bufferization.alloc_tensor() copy(%t) : tensor<?xf32>
  bufferization.dealloc_tensor %2 {note} : tensor<?xf32>
  %4 = bufferization.clone %m {note} : memref<?xf32> to memref<?xf32>
  %5 = bufferization.materialize_in_destination %t in %3 {note} : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  bufferization.materialize_in_destination %t in restrict writable %m : (tensor<?xf32>, memref<?xf32>) -> ()
  %6 = bufferization.dealloc (%4 : memref<?xf32>) if (%c) retain (%m : memref<?xf32>) {note}
  bufferization.dealloc
  return
}
