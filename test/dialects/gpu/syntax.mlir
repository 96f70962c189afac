// RUN: sparse-opt %s --split-input-file --mlir-print-op-generic | sparse-opt --split-input-file \
// RUN:   | sparse-opt --split-input-file | FileCheck %s

// CHECK:      gpu.module @kernels<#gpu.select_object<0 : i64>> [#nvvm.target<O = 3, chip = "sm_80", flags = {fast}>, #rocdl.target]
// CHECK-SAME:   #dlti.dl_spec<index = 32 : i32, "name" = 1 : i64>
// CHECK:      gpu.func @scale(%arg0: f32 {a.b}) workgroup(%arg1 : memref<32xf32, #gpu.address_space<workgroup>> {a.c})
// CHECK-SAME:   private(%arg2 : memref<1xf32, 5>) kernel attributes {known_block_size = array<i32: 32, 1, 1>}
// CHECK:      gpu.binary @first [#gpu.object<#nvvm.target, "">]
// CHECK:      kernels = <[#gpu.kernel_metadata<"a", () -> (), arg_attrs = []>, #gpu.kernel_metadata<"z", (i32) -> (), metadata = {regs = 8 : i64}>]>, bin = "\00"
// CHECK:      gpu.launch_func @kernels::@scale blocks in (%arg0, %arg0, %arg0) threads in (%arg0, %arg0, %arg0) args(%arg1 : f32)
// CHECK:      gpu.launch_func <%arg3 : !llvm.ptr> @first::@any clusters in (%arg2, %arg2, %arg2) {{.*}} : i32 dynamic_shared_memory_size %arg2
// CHECK:      gpu.launch async [%1] clusters(%arg16, %arg17, %arg18) in (%arg19 = %arg0,
// CHECK-SAME:   module(@m) function(@k) workgroup(%arg22 : memref<3xf32, 3>) private(%arg23 : memref<3xf32, 5>)
module attributes {gpu.container_module} {
  gpu.module @kernels <#gpu.select_object<0>> [#nvvm.target<chip = "sm_80", O = 3, flags = {fast}>, #rocdl.target<O = 2>]
      attributes {dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<index, 32 : i32>, "name" = 1>} {
    gpu.func @scale(%x: f32 {a.b}) workgroup(%tile: memref<32xf32, #gpu.address_space<workgroup>> {a.c})
        private(%own: memref<1xf32, 5>) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
      gpu.return
    }
    gpu.func @helper(%x: f32) -> (f32 {a.d}, f32) workgroup() private(%own: memref<1xf32> {a.e}) {
      gpu.return %x, %x : f32, f32
    }
  }
  gpu.binary @first <#gpu.select_object> [#gpu.object<#nvvm.target, fatbin = "">]
  gpu.binary @second <#gpu.select_object<#nvvm.target>> {tag} [
    #gpu.object<#nvvm.target, properties = {O = 2 : i32}, assembly = ".version 8.0">,
    #gpu.object<#rocdl.target<abi = "500", link = ["a.bc"]>, kernels = #gpu.kernel_table<[
      #gpu.kernel_metadata<"z", (i32) -> (), metadata = {regs = 8}>,
      #gpu.kernel_metadata<"a", () -> (), arg_attrs = []>]>, bin = "\00">]
  func.func @launches(%n: index, %x: f32, %k: i32, %stream: !llvm.ptr) attributes {gpu.known_grid_size = array<i32: 1, 2, 3>} {
    gpu.launch_func @kernels::@scale blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%x : f32)
    gpu.launch_func <%stream : !llvm.ptr> @first::@any clusters in (%k, %k, %k) blocks in (%k, %k, %k)
        threads in (%k, %k, %k) : i32 dynamic_shared_memory_size %k {tag}
    %start = gpu.wait async
    %called = gpu.launch_func async [%start, %start] @first::@any blocks in (%n, %n, %n) threads in (%n, %n, %n) args()
    %done = gpu.launch async [%called] clusters(%cx, %cy, %cz) in (%wx = %n, %wy = %n, %wz = %n)
             blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n)
             dynamic_shared_memory_size %k module(@m) function(@k)
             workgroup(%tile: memref<3xf32, 3>) private(%own: memref<3xf32, 5>) {
      cf.br ^end
    ^end:
      gpu.terminator
    } {tag}
    return
  }
}

// -----

// CHECK: %thread_id_x = gpu.thread_id x upper_bound 32
// CHECK: %cluster_dim_blocks_z = gpu.cluster_dim_blocks z
// CHECK: gpu.subgroup_size upper_bound 64 : index
// CHECK: %shuffleResult, %valid = gpu.shuffle xor %arg0, %arg1, %arg1 : f32
// CHECK: gpu.rotate %arg2, 1, 16 : vector<2xf16>
// CHECK: gpu.all_reduce maxnumf %arg0 uniform {
// CHECK: gpu.subgroup_reduce add %arg2 cluster(size = 4, stride = 2) : (vector<2xf16>) -> vector<2xf16>
// CHECK: gpu.printf "%f %d\0A", %arg0, %arg1 : f32, i32
// CHECK: gpu.warp_execute_on_lane_0(%0)[32] args(%arg2 : vector<2xf16>) -> (vector<2xf16>) {
func.func @device(%x: f32, %k: i32, %v: vector<2xf16>) {
  %t = gpu.thread_id x upper_bound 32
  %b = gpu.block_id y
  %bd = gpu.block_dim z
  %gd = gpu.grid_dim x
  %g = gpu.global_id y
  %c = gpu.cluster_id x
  %cd = gpu.cluster_dim y
  %cb = gpu.cluster_block_id x
  %cdb = gpu.cluster_dim_blocks z
  %lane = gpu.lane_id
  %bounded = gpu.lane_id upper_bound 32 {tag}
  %id = gpu.subgroup_id : index
  %count = gpu.num_subgroups : index
  %size = gpu.subgroup_size upper_bound 64 : index
  %s:2 = gpu.shuffle xor %x, %k, %k : f32
  %u:2 = gpu.shuffle idx %v, %k, %k : vector<2xf16>
  %r:2 = gpu.rotate %v, 1, 16 : vector<2xf16>
  %first = gpu.subgroup_broadcast %x, first_active_lane : f32
  %kth = gpu.subgroup_broadcast %v, specific_lane %k : vector<2xf16>
  %max = gpu.all_reduce maxnumf %x uniform {} : (f32) -> f32
  %any = gpu.all_reduce %k {
  ^bb0(%p: i32, %q: i32):
    %or = arith.ori %p, %q : i32
    gpu.yield %or : i32
  } {tag} : (i32) -> (i32)
  %sum = gpu.subgroup_reduce add %v cluster(size = 4, stride = 2) : (vector<2xf16>) -> vector<2xf16>
  %xor = gpu.subgroup_reduce xor %k uniform cluster(size = 8) : (i32) -> i32
  %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
  gpu.barrier
  nvvm.bar.warp.sync %k : i32
  gpu.printf "done"
  gpu.printf "%f %d\n", %x, %k : f32, i32
  gpu.warp_execute_on_lane_0(%lane)[32] {
  }
  %part = gpu.warp_execute_on_lane_0(%lane)[32] args(%v : vector<2xf16>) -> (vector<2xf16>) {
  ^bb0(%whole: vector<64xf16>):
    gpu.yield %whole : vector<64xf16>
  } {tag}
  return
}

// -----

// CHECK: %memref, %asyncToken = gpu.alloc async [%0] host_shared (%arg0) : memref<?xf32>
// CHECK: gpu.alloc ()[%arg0] : memref<4xf32, strided<[1], offset: ?>, #gpu.address_space<global>>
// CHECK: gpu.memcpy async [%0, %asyncToken] %memref, %arg1 : memref<?xf32>, memref<?xf32> {tag}
// CHECK: gpu.dealloc [%2] %memref : memref<?xf32>
func.func @host(%n: index, %m: memref<?xf32>, %any: memref<*xf32>, %x: f32, %k: i32) {
  gpu.set_default_device %k
  gpu.host_register %any : memref<*xf32>
  %start = gpu.wait async []
  %d, %made = gpu.alloc async [%start] host_shared (%n) : memref<?xf32>
  %e = gpu.alloc ()[%n] : memref<4xf32, strided<[1], offset: ?>, #gpu.address_space<global>>
  %copied = gpu.memcpy async [%start, %made] %d, %m : memref<?xf32>, memref<?xf32> {tag}
  %set = gpu.memset async %d, %x : memref<?xf32>, f32
  gpu.dealloc [%set] %d : memref<?xf32>
  gpu.wait [%copied]
  gpu.wait
  gpu.host_unregister %any : memref<*xf32>
  return
}

// -----

// CHECK: %spMat = gpu.create_2to4_spmat { PRUNE_ONLY} %arg0, %arg0, %arg2 : memref<?xf64>
// CHECK: %bufferSz = gpu.spmv_buffer_size %spmat{ TRANSPOSE}, %dnTensor, %dnTensor into f64
// CHECK: %bufferSzs:3, %asyncToken_{{.*}} = gpu.spmm_buffer_size async [%0] %spMat, %dnTensor{ CONJUGATE_TRANSPOSE}, %dnTensor : index, index, index into f16
// CHECK: gpu.spgemm_work_estimation_or_compute async [%0]{ COMPUTE} %spmat, %spmat, %spmat, %desc, %arg0, %arg2 : f64 into memref<?xf64>
// CHECK: %rows, %cols, %nnz = gpu.spmat_get_size %spmat
!I = memref<?xindex>
!V = memref<?xf64>
func.func @library(%n: index, %i: !I, %v: !V) {
  %t = gpu.wait async
  %csr, %t1 = gpu.create_csr async [%t] %n, %n, %n, %i, %i, %v : !I, !I, !V
  %csc = gpu.create_csc %n, %n, %n, %i, %i, %v : !I, !I, !V
  %coo = gpu.create_coo %n, %n, %n, %i, %i, %v : !I, !I, !V
  %aos = gpu.create_coo_aos %n, %n, %n, %i, %v : !I, !V
  %bsr = gpu.create_bsr %n, %n, %n, %n, %n, %i, %i, %v : !I, !I, !V
  %half = gpu.create_2to4_spmat {PRUNE_ONLY} %n, %n, %v : !V
  %d = gpu.create_dn_tensor %v, %n, %n : index, index into !V
  %a = gpu.spmv_buffer_size %csr{TRANSPOSE}, %d, %d into f64
  gpu.spmv %csr{NON_TRANSPOSE}, %d, %d, %v : !V into f64
  %b:3, %t2 = gpu.spmm_buffer_size async [%t] %half, %d{CONJUGATE_TRANSPOSE}, %d : index, index, index into f16
  %one = gpu.spmm_buffer_size %csr, %d, %d {tag} : index into f64
  gpu.spmm %half, %d, %d, %v, %v, %v : !V, !V, !V into f16
  %c = gpu.sddmm_buffer_size %d, %d{TRANSPOSE}, %bsr into f64
  gpu.sddmm %d{TRANSPOSE}, %d, %bsr, %v : !V into f64
  %p = gpu.spgemm_create_descr
  %e, %t3 = gpu.spgemm_work_estimation_or_compute async [%t] {COMPUTE} %csr, %csr, %csr, %p, %n, %v : f64 into !V
  %sizes:3 = gpu.spmat_get_size %csr
  gpu.set_csr_pointers %csr, %i, %i, %v : !I, !I, !V
  gpu.spgemm_copy %csr, %csr, %csr, %p : f64
  gpu.spgemm_destroy_descr %p
  gpu.destroy_sp_mat %csr
  %t4 = gpu.destroy_dn_tensor async [%t] %d
  return
}

// -----

// CHECK: gpu.subgroup_mma_load_matrix %arg0[%arg1, %arg1] {leadDimension = 32 : index, transpose} : memref<32x32xf16, 3> -> !gpu.mma_matrix<16x8xf16, "AOp">
// CHECK: gpu.subgroup_mma_compute %0, %1, %2 {a_transpose} : {{.*}} -> !gpu.mma_matrix<16x4xf16, "COp">
// CHECK: gpu.subgroup_mma_elementwise maxf %3, %5
!A = !gpu.mma_matrix<16x8xf16, "AOp">
!B = !gpu.mma_matrix<8x4xf16, "BOp">
!C = !gpu.mma_matrix<16x4xf16, "COp">
func.func @matrices(%m: memref<32x32xf16, 3>, %i: index, %x: f16, %packed: memref<4xvector<4xi8>>) {
  %a = gpu.subgroup_mma_load_matrix %m[%i, %i] {leadDimension = 32 : index, transpose} : memref<32x32xf16, 3> -> !A
  %b = gpu.subgroup_mma_constant_matrix %x : !B
  %c = gpu.subgroup_mma_constant_matrix %x : !C
  %d = gpu.subgroup_mma_compute %a, %b, %c {a_transpose} : !A, !B -> !C
  %y = gpu.subgroup_mma_extract_thread_local %d[%i] : !C -> f16
  %e = gpu.subgroup_mma_insert_thread_local %y, %c[%i] : f16, !C -> !C
  %f = gpu.subgroup_mma_elementwise maxf %d, %e : (!C, !C) -> !C
  gpu.subgroup_mma_store_matrix %f, %m[%i, %i] {leadDimension = 32 : index} : !C, memref<32x32xf16, 3>
  %bytes = gpu.subgroup_mma_load_matrix %packed[%i] {leadDimension = 4 : index} : memref<4xvector<4xi8>> -> !gpu.mma_matrix<4x4xsi8, "AOp">
  return
}

// -----

// CHECK: {mapping = [#gpu.block<y>, #gpu.thread<x>]}
// CHECK: {mapping = [#gpu.warp<linear_dim_0>, #gpu.mask<51>]}
// CHECK: {mapping = [#gpu.loop_dim_map<processor = thread_y, map = (d0)[s0] -> (d0 + s0), bound = (d0) -> (d0)>]}
// CHECK: affine.load %arg1[symbol(%arg6) + symbol(%arg2)]
func.func @mappings(%n: index, %m: memref<?xf32>) attributes {units = [#gpu.lane<z>, #gpu.warpgroup<x>, #gpu.memory_space<private>]} {
  scf.forall (%i, %j) in (%n, 4) {
  } {mapping = [#gpu.block<y>, #gpu.thread<x>]}
  scf.forall (%i) in (%n) {
  } {mapping = [#gpu.warp<linear_dim_0>, #gpu.mask<0x33>]}
  scf.parallel (%i) = (%n) to (%n) step (%n) {
  } {mapping = [#gpu.loop_dim_map<bound = (d0) -> (d0), processor = thread_y, map = (d0)[s0] -> (d0 + s0)>]}
  scf.for %round = %n to %n step %n {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
      %x = affine.load %m[symbol(%tx) + symbol(%round)] : memref<?xf32>
      gpu.terminator
    }
  }
  return
}
