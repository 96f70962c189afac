// RUN: sparse-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{must stand directly in gpu.module}}
gpu.func @k() { gpu.return }

// -----

gpu.module @m {
  // expected-error @below {{is a kernel, so it cannot return}}
  gpu.func @k(%x: f32) -> f32 kernel { gpu.return %x : f32 }
}

// -----

gpu.module @m {
  // expected-error @below {{gives (), but @k returns (f32)}}
  gpu.func @k() -> f32 { gpu.return }
}

// -----

gpu.module @m {
  // expected-error @below {{need names}}
  gpu.func @k(f32) { ^bb0(%x: f32): gpu.return }
}

// -----

gpu.module @m {
  // expected-error @below {{takes memrefs in workgroup(...), not i32}}
  gpu.func @k() workgroup(%w: i32) { gpu.return }
}

// -----

gpu.module @m {
  // expected-error @below {{takes memory of #gpu.address_space<private> in private}}
  gpu.func @k() private(%w: memref<4xf32, #gpu.address_space<workgroup>>) { gpu.return }
}

// -----

gpu.module @m {
  // expected-error @below {{an array<i32> of 3 sizes}}
  gpu.func @k() kernel attributes {known_block_size = array<i32: 2, 1>} { gpu.return }
}

// -----

gpu.module @m {
  // expected-error @below {{needs at least 3 arguments}}
  "gpu.func"() ({ "gpu.return"() : () -> () }) {sym_name = "k", function_type = () -> (), workgroup_attributions = 3} : () -> ()
}

// -----

gpu.module @m {
  // expected-error @below {{needs a body}}
  "gpu.func"() ({}) {sym_name = "k", function_type = () -> ()} : () -> ()
}

// -----

// expected-error @below {{an array<i32> of 3 sizes}}
func.func @f() attributes {gpu.known_grid_size = 32 : i32} { return }

// -----

// expected-error @below {{which is for a module}}
func.func @f() attributes {gpu.container_module} { return }

// -----

// expected-error @below {{a list of one or more targets}}
gpu.module @m [1] {}

// -----

// expected-error @below {{sm_20 or a later one}}
gpu.module @m [#nvvm.target<chip = "sm_10">] {}

// -----

// expected-error @below {{a list of one or more #gpu.object}}
gpu.binary @b []

// -----

// expected-error @below {{'offloadingHandler' must be of kind SelectObject}}
gpu.binary @b <1> [#gpu.object<#nvvm.target, "">]

// -----

// expected-error @below {{must be 0 to 3, not 4}}
module attributes {a.b = #nvvm.target<O = 4>} {}

// -----

// expected-error @below {{'chip' cannot be empty}}
module attributes {a.b = #nvvm.target<chip = "">} {}

// -----

// expected-error @below {{'chips' is not one of}}
module attributes {a.b = #nvvm.target<chips = "sm_80">} {}

// -----

// expected-error @below {{must list the names of files}}
module attributes {a.b = #nvvm.target<link = [1]>} {}

// -----

// expected-error @below {{expected a target}}
module attributes {a.b = #gpu.object<1, "">} {}

// -----

// expected-error @below {{'ptx' is not one of}}
module attributes {a.b = #gpu.object<#nvvm.target, ptx = "">} {}

// -----

// expected-error @below {{by its position or its target}}
module attributes {a.b = #gpu.select_object<-1>} {}

// -----

// expected-error @below {{a name of its own}}
module attributes {a.b = #gpu.kernel_table<[#gpu.kernel_metadata<"k", () -> ()>, #gpu.kernel_metadata<"k", () -> ()>]>} {}

// -----

// expected-error @below {{expected <processor}}
module attributes {a.b = #gpu.loop_dim_map<processor = block_x>} {}

// -----

// expected-error @below {{two entries for index}}
module attributes {a.b = #dlti.dl_spec<index = 32, index = 64>} {}

// -----

// expected-error @below {{two static sizes}}
module attributes {a.b = !gpu.mma_matrix<16xf16, "AOp">} {}

// -----

// expected-error @below {{not bf16}}
module attributes {a.b = !gpu.mma_matrix<4x4xbf16, "AOp">} {}

// -----

// expected-error @below {{not "DOp"}}
module attributes {a.b = !gpu.mma_matrix<4x4xf16, "DOp">} {}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{must stand in a module with the attribute}}
  gpu.launch_func @m::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)
  return
}

// -----

module attributes {gpu.container_module} {
  gpu.module @m { gpu.func @k(%x: f32) kernel { gpu.return } }
  func.func @f(%n: index, %k: i32, %x: f32) {
    // expected-error @below {{@other is no gpu.module or gpu.binary}}
    gpu.launch_func @other::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return
  }
}

// -----

module attributes {gpu.container_module} {
  gpu.module @m { gpu.func @k(%x: f32) kernel { gpu.return } }
  func.func @f(%n: index, %k: i32, %x: f32) {
    // expected-error @below {{names @m::@other, which is not a function}}
    gpu.launch_func @m::@other blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return
  }
}

// -----

module attributes {gpu.container_module} {
  // expected-note @below {{declared here}}
  gpu.module @m { gpu.func @k() { gpu.return } }
  func.func @f(%n: index, %k: i32, %x: f32) {
    // expected-error @below {{not marked as a kernel}}
    gpu.launch_func @m::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return
  }
}

// -----

module attributes {gpu.container_module} {
  // expected-note @below {{declared here}}
  gpu.module @m { gpu.func @k(%x: f32) kernel { gpu.return } }
  func.func @f(%n: index, %k: i32, %x: f32) {
    // expected-error @below {{passes (i32), but @m::@k takes (f32)}}
    gpu.launch_func @m::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%k : i32)
    return
  }
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{three ids and three sizes}}
  gpu.launch blocks(%b) in (%g = %n) threads(%t) in (%s = %n) { gpu.terminator }
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{needs at least 12 arguments}}
  "gpu.launch"(%n, %n, %n, %n, %n, %n) ({ "gpu.terminator"() : () -> () })
      {operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0>} : (index, index, index, index, index, index) -> ()
  return
}

// -----

func.func @f(%n: index) {
  // expected-note @below {{the launch is here}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    // expected-error @below {{write gpu.terminator}}
    gpu.yield
  }
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{needs either an operation, such as add, or a body}}
  %r = gpu.all_reduce %x {} : (f32) -> f32
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{takes two arguments of type f32}}
  %r = gpu.all_reduce %x { ^bb0(%a: f32): gpu.yield %a : f32 } : (f32) -> f32
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{gpu.yield of one f32}}
  %r = gpu.all_reduce %x { ^bb0(%a: f32, %b: f32): gpu.yield %a, %b : f32, f32 } : (f32) -> f32
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{cannot reduce f32 by xor}}
  %r = gpu.all_reduce xor %x {} : (f32) -> f32
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{cannot reduce i32 by minimumf}}
  %r = gpu.subgroup_reduce minimumf %k : (i32) -> i32
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{'sum' is not one of}}
  %r = gpu.subgroup_reduce sum %k : (i32) -> i32
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{needs one type}}
  %r = gpu.subgroup_reduce add %k : (i32) -> i64
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{must be a power of two}}
  %r = gpu.subgroup_reduce add %k cluster(size = 3) : (i32) -> i32
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{but not its size}}
  %r = gpu.subgroup_reduce add %k {cluster_stride = 2 : i32} : (i32) -> i32
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{but found index}}
  %r:2 = gpu.shuffle xor %n, %k, %k : index
  return
}

// -----

func.func @f(%v: vector<[4]xf32>, %k: i32) {
  // expected-error @below {{fixed size, but found vector<[4]xf32>}}
  %r:2 = gpu.shuffle up %v, %k, %k : vector<[4]xf32>
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{below its width of 16}}
  %r:2 = gpu.rotate %x, 16, 16 : f32
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{takes a lane with specific_lane}}
  %r = gpu.subgroup_broadcast %x, specific_lane : f32
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{needs 1 size}}
  %d = gpu.alloc () : memref<?xf32>
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{each unknown of its layout}}
  %d = gpu.alloc ()[%n] : memref<4xf32>
  return
}

// -----

func.func @f(%m: memref<4xf32>, %o: memref<5xf32>) {
  // expected-error @below {{the same shape and element}}
  gpu.memcpy %m, %o : memref<4xf32>, memref<5xf32>
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{cannot fill memref<4xf32> with i32}}
  gpu.memset %m, %k : memref<4xf32>, i32
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{an unranked memref}}
  gpu.host_register %m : memref<4xf32>
  return
}

// -----

func.func @f(%n: index, %k: i32, %x: f32, %m: memref<4xf32>) {
  // expected-error @below {{not memref<?xi8>}}
  %b = gpu.dynamic_shared_memory : memref<?xi8>
  return
}

// -----

func.func @f(%n: index, %m: memref<4xf32, strided<[2]>>) {
  // expected-error @below {{stride 1}}
  %a = gpu.subgroup_mma_load_matrix %m[%n] {leadDimension = 4 : index} : memref<4xf32, strided<[2]>> -> !gpu.mma_matrix<4x4xf32, "AOp">
  return
}

// -----

func.func @f(%n: index, %m: memref<4xf32>, %a: !gpu.mma_matrix<4x4xf32, "AOp">) {
  // expected-error @below {{must be a matrix "COp"}}
  gpu.subgroup_mma_store_matrix %a, %m[%n] {leadDimension = 4 : index} : !gpu.mma_matrix<4x4xf32, "AOp">, memref<4xf32>
  return
}

// -----

!A = !gpu.mma_matrix<4x8xf16, "AOp">
!B = !gpu.mma_matrix<4x4xf16, "BOp">
!C = !gpu.mma_matrix<4x4xf16, "COp">
func.func @f(%a: !A, %b: !B, %c: !C) {
  // expected-error @below {{cannot multiply 4x8 by 4x4 into 4x4}}
  %d = gpu.subgroup_mma_compute %a, %b, %c : !A, !B -> !C
  return
}

// -----

func.func @f(%n: index, %v: vector<16xf32>) {
  // expected-error @below {{cannot share out (vector<16xf32>) among 32 lanes as (vector<2xf32>)}}
  %r = gpu.warp_execute_on_lane_0(%n)[32] -> (vector<2xf32>) { gpu.yield %v : vector<16xf32> }
  return
}
