func.func @a(%a: memref<2xf32>, %b: memref<?xf32>, %r: memref<1xf32>, %s: memref<2xf32>, %c: i1, %d: i1, %u: memref<*xf32>) -> (i1, i1, i1, i1, memref<*xf32>, memref<?xf32>) {
  bufferization.dealloc (%a : memref<2xf32>) if (%c)
  %0:2 = bufferization.dealloc (%a : memref<2xf32>) if (%c) retain (%r, %s : memref<1xf32>, memref<2xf32>)
  %1:2 = bufferization.dealloc (%a, %b : memref<2xf32>, memref<?xf32>) if (%c, %d) retain (%r, %s : memref<1xf32>, memref<2xf32>)
  %x = bufferization.clone %u : memref<*xf32> to memref<*xf32>
  %y = bufferization.clone %b : memref<?xf32> to memref<?xf32>
  return %0#0, %0#1, %1#0, %1#1, %x, %y : i1, i1, i1, i1, memref<*xf32>, memref<?xf32>
}
