// Calls, constants and symbols on both sides of a launch.
func.func private @id() -> index { %t = gpu.thread_id x
 return %t : index }
func.func private @launcher(%i: index, %m: memref<?xindex>) {
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %i, %gy = %i, %gz = %i)
             threads(%tx, %ty, %tz) in (%sx = %i, %sy = %i, %sz = %i) {
    %a = func.call @id() : () -> index
    memref.store %a, %m[%tx] : memref<?xindex>
    scf.for %k = %bx to %i step %i {
      %b = func.call @id() : () -> index
      memref.store %b, %m[%k] : memref<?xindex>
    }
    gpu.terminator
  }
  return
}
func.func @main(%i: index, %m: memref<?xindex>) {
  call @launcher(%i, %m) : (index, memref<?xindex>) -> ()
  return
}
// -----
module attributes {gpu.container_module} {
gpu.module @m {
  func.func private @one() -> index { %t = arith.constant 1 : index
   return %t : index }
  func.func private @dead() { return }
  gpu.func @unused() attributes {sym_visibility = "private"} { gpu.return }
  gpu.func @k(%m: memref<?xindex>) kernel attributes {sym_visibility = "nested"} {
    %a = func.call @one() : () -> index
    %c = arith.constant 2 : index
    %d = arith.addi %c, %c : index
    %e = arith.addi %a, %d : index
    memref.store %a, %m[%e] : memref<?xindex>
    scf.for %k = %a to %e step %a {
      %b = func.call @one() : () -> index
      %t = gpu.thread_id x
      %w = arith.constant 32 : i32
      %s:2 = gpu.shuffle xor %w, %w, %w : i32
      %r = gpu.subgroup_reduce add %w : (i32) -> i32
      %r2 = gpu.subgroup_broadcast %w, first_active_lane : i32
      %r3 = gpu.subgroup_broadcast %w, specific_lane %w : i32
      gpu.printf "%d", %s#0, %r, %r2, %r3 : i32, i32, i32, i32
      memref.store %b, %m[%t] : memref<?xindex>
    }
    gpu.return
  }
}
gpu.module @gone attributes {sym_visibility = "private"} {}
func.func @main(%i: index, %m: memref<?xindex>) {
  gpu.launch_func @m::@k blocks in (%i, %i, %i) threads in (%i, %i, %i) args(%m : memref<?xindex>)
  return
}
}
