func.func @window(%a: memref<?xf32>, %w: memref<3xf32>, %o: memref<?xf32>, %m: memref<?x?xf32>) {
  linalg.conv_1d ins(%a, %w : memref<?xf32>, memref<3xf32>) outs(%o : memref<?xf32>)
  linalg.matmul ins(%m, %m : memref<?x?xf32>, memref<?x?xf32>) outs(%m : memref<?x?xf32>)
  return
}
