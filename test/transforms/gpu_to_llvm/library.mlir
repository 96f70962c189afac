// RUN: sparse-opt %s --gpu-to-llvm | FileCheck %s
// test/gpu/test_lowering_passes.py compares each call with mlir-opt's.

// CHECK: llvm.call @mgpuCreateCoo(
// CHECK: llvm.call @mgpuCreateCooAoS(
// CHECK: llvm.call @mgpuCreateCsr(
// CHECK: llvm.call @mgpuCreateCsc(
// CHECK: llvm.call @mgpuCreateBsr(
// CHECK: llvm.call @mgpuCreateDnVec(
// CHECK: llvm.call @mgpuCreateDnMat(
// CHECK: llvm.call @mgpuSpMV(
// CHECK: llvm.call @mgpuSpMM(
// CHECK: llvm.call @mgpuSDDMM(
// CHECK: llvm.call @mgpuSpGEMMCompute(
// CHECK: llvm.call @mgpuSpGEMMCopy(
// CHECK: llvm.call @mgpuCusparseLtCreate2To4SpMat(
// CHECK: llvm.call @mgpuCuSparseLtSpMM(
func.func @each_library_op(%n: index, %p: memref<?xi32>, %q: memref<?xindex>, %v: memref<?xf64>, %h: memref<?x?xf16>, %b: memref<?xi8>, %s: memref<?xi16>, %cx: memref<?xcomplex<f32>>) {
  %t0 = gpu.wait async
  %coo, %t1 = gpu.create_coo async [%t0] %n, %n, %n, %p, %p, %v : memref<?xi32>, memref<?xi32>, memref<?xf64>
  %aos, %t2 = gpu.create_coo_aos async [%t1] %n, %n, %n, %q, %cx : memref<?xindex>, memref<?xcomplex<f32>>
  %csr, %t3 = gpu.create_csr async [%t2] %n, %n, %n, %q, %s, %v : memref<?xindex>, memref<?xi16>, memref<?xf64>
  %csc, %t4 = gpu.create_csc async [%t3] %n, %n, %n, %q, %p, %b : memref<?xindex>, memref<?xi32>, memref<?xi8>
  %bsr, %t5 = gpu.create_bsr async [%t4] %n, %n, %n, %n, %n, %q, %p, %p : memref<?xindex>, memref<?xi32>, memref<?xi32>
  %x, %t6 = gpu.create_dn_tensor async [%t5] %v, %n : index into memref<?xf64>
  %m, %t7 = gpu.create_dn_tensor async [%t6] %h, %n, %n : index, index into memref<?x?xf16>
  %z, %t8 = gpu.spmv_buffer_size async [%t7] %csr{TRANSPOSE}, %x, %x into f64
  %t9 = gpu.spmv async [%t8] %csr{TRANSPOSE}, %x, %x, %b : memref<?xi8> into bf16
  %z1, %t10 = gpu.spmm_buffer_size async [%t9] %csr, %m{TRANSPOSE}, %m : index into f32
  %t11 = gpu.spmm async [%t10] %csr, %m{TRANSPOSE}, %m, %b : memref<?xi8> into complex<f64>
  %z2, %t12 = gpu.sddmm_buffer_size async [%t11] %m, %m{CONJUGATE_TRANSPOSE}, %csr into f32
  %t13 = gpu.sddmm async [%t12] %m, %m, %csr, %b : memref<?xi8> into i16
  %d, %t14 = gpu.spgemm_create_descr async [%t13]
  %z3, %t15 = gpu.spgemm_work_estimation_or_compute async [%t14] {WORK_ESTIMATION} %csr, %csc, %coo, %d, %z, %b : f32 into memref<?xi8>
  %z4, %t16 = gpu.spgemm_work_estimation_or_compute async [%t15] {COMPUTE} %csr, %csc, %coo, %d, %z, %b : f32 into memref<?xi8>
  %r, %c, %nz, %t17 = gpu.spmat_get_size async [%t16] %csr
  %t18 = gpu.set_csr_pointers async [%t17] %csr, %p, %q, %v : memref<?xi32>, memref<?xindex>, memref<?xf64>
  %t19 = gpu.spgemm_copy async [%t18] %csr, %csc, %coo, %d : f32
  %t20 = gpu.spgemm_destroy_descr async [%t19] %d
  %t21 = gpu.destroy_sp_mat async [%t20] %csr
  %t22 = gpu.destroy_dn_tensor async [%t21] %x
  %t23 = gpu.destroy_dn_tensor async [%t22] %m
  %a, %t24 = gpu.create_2to4_spmat async [%t23] {PRUNE_ONLY} %n, %n, %h : memref<?x?xf16>
  %m2, %t25 = gpu.create_dn_tensor async [%t24] %h, %n, %n : index, index into memref<?x?xf16>
  %y:3, %t26 = gpu.spmm_buffer_size async [%t25] %a, %m2{TRANSPOSE}, %m2 : index, index, index into f16
  %t27 = gpu.spmm async [%t26] %a, %m2, %m2, %b, %s, %p : memref<?xi8>, memref<?xi16>, memref<?xi32> into f16
  %t28 = gpu.destroy_sp_mat async [%t27] %a
  %t29 = gpu.destroy_dn_tensor async [%t28] %m2
  gpu.wait [%t29]
  return
}
