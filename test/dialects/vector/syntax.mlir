// RUN: sparse-opt %s --mlir-print-op-generic | sparse-opt --mlir-print-local-scope > %t
// RUN: grep -v '^//' %s | diff -b - %t
// Each vector op, written as it prints.
module {
  func.func @f(%arg0: memref<?x?xf32>, %arg1: tensor<4x?xf32>, %arg2: index, %arg3: f32, %arg4: vector<4xf32>, %arg5: vector<2x4xf32>, %arg6: vector<4xi1>, %arg7: vector<4xi32>, %arg8: vector<f32>, %arg9: memref<2x4xf32>, %arg10: memref<?xvector<4xf32>>, %arg11: memref<f32>) {
    vector.print %arg3 : f32
    vector.print %arg3 : f32 punctuation <comma> {a}
    vector.print str "a\0A"
    vector.print
    vector.print str "x"
    %0 = vector.transfer_read %arg0[%arg2, %arg2], %arg3 : memref<?x?xf32>, vector<4xf32>
    %1 = vector.transfer_read %arg1[%arg2, %arg2], %arg3, %arg6 {in_bounds = [true], permutation_map = affine_map<(d0, d1) -> (d0)>} : tensor<4x?xf32>, vector<4xf32>
    %2 = vector.transfer_read %arg1[%arg2, %arg2], %arg3 {in_bounds = [false, true], permutation_map = affine_map<(d0, d1) -> (d1, 0)>} : tensor<4x?xf32>, vector<4x3xf32>
    %3 = vector.transfer_read %arg11[], %arg3 : memref<f32>, vector<f32>
    %4 = vector.transfer_read %arg10[%arg2], %arg4 : memref<?xvector<4xf32>>, vector<2x4xf32>
    vector.transfer_write %arg4, %arg0[%arg2, %arg2], %arg6 : vector<4xf32>, memref<?x?xf32>
    %5 = vector.transfer_write %arg5, %arg1[%arg2, %arg2] : vector<2x4xf32>, tensor<4x?xf32>
    %6 = vector.load %arg0[%arg2, %arg2] {alignment = 4 : i64, nontemporal = true} : memref<?x?xf32>, vector<4xf32>
    vector.store %arg4, %arg0[%arg2, %arg2] : memref<?x?xf32>, vector<4xf32>
    %7 = vector.maskedload %arg0[%arg2, %arg2], %arg6, %arg4 {a} : memref<?x?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.maskedstore %arg0[%arg2, %arg2], %arg6, %arg4 : memref<?x?xf32>, vector<4xi1>, vector<4xf32>
    %8 = vector.expandload %arg0[%arg2, %arg2], %arg6, %arg4 {a} : memref<?x?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.compressstore %arg0[%arg2, %arg2], %arg6, %arg4 : memref<?x?xf32>, vector<4xi1>, vector<4xf32>
    %9 = vector.gather %arg0[%arg2, %arg2] [%arg7], %arg6, %arg4 {a} : memref<?x?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.scatter %arg0[%arg2, %arg2] [%arg7], %arg6, %arg4 : memref<?x?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
    %10 = vector.scatter %arg1[%arg2, %arg2] [%arg7], %arg6, %arg4 : tensor<4x?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> -> tensor<4x?xf32>
    %11 = vector.broadcast %arg3 {a} : f32 to vector<4xf32>
    %12 = vector.extract %arg5[1, %arg2] {a} : f32 from vector<2x4xf32>
    %13 = vector.extract %arg8[] : f32 from vector<f32>
    %14 = vector.insert %arg4, %arg5 [1] {a} : vector<4xf32> into vector<2x4xf32>
    %15 = vector.create_mask %arg2, %arg2 {a} : vector<2x[4]xi1>
    %16 = vector.constant_mask [1, 2] {a} : vector<2x4xi1>
    %17 = vector.reduction <add>, %arg4, %arg3 fastmath<reassoc> {a} : vector<4xf32> into f32
    %18 = vector.reduction <xor>, %arg7 : vector<4xi32> into i32
    %19 = vector.step {a} : vector<4xindex>
    %vscale = vector.vscale {a}
    %20 = vector.fma %arg4, %arg4, %arg4 {a} : vector<4xf32>
    %21 = vector.shuffle %arg4, %arg4 [0, 5, -1] {a} : vector<4xf32>, vector<4xf32>
    %22 = vector.shape_cast %arg5 {a} : vector<2x4xf32> to vector<8xf32>
    %23 = vector.from_elements %arg3, %arg3 {a} : vector<2xf32>
    %24:4 = vector.to_elements %arg4 {a} : vector<4xf32>
    %25 = vector.type_cast %arg9 {a} : memref<2x4xf32> to memref<vector<2x4xf32>>
    %26 = vector.bitcast %arg4 {a} : vector<4xf32> to vector<8xi16>
    %27 = vector.transpose %arg5, [1, 0] {a} : vector<2x4xf32> to vector<4x2xf32>
    %28 = vector.extract_strided_slice %arg5 {offsets = [0, 1], sizes = [1, 2], strides = [1, 1]} : vector<2x4xf32> to vector<1x2xf32>
    %29 = vector.insert_strided_slice %28, %arg5 {offsets = [0, 1], strides = [1, 1]} : vector<1x2xf32> into vector<2x4xf32>
    return
  }
}
