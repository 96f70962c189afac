// What C and C++ bring to the llvm dialect. @main prints 42, 7, 5 and 1.5.
llvm.comdat @groups {
  llvm.comdat_selector @once any
}
llvm.mlir.global internal @counter(#llvm.zero) : i64
llvm.func @printI64(i64)
llvm.func @printF32(f32)
llvm.func @printNewline()
llvm.func linkonce_odr @show(%x: i64) comdat(@groups::@once) {
  llvm.call @printI64(%x) : (i64) -> ()
  llvm.call @printNewline() : () -> ()
  llvm.return
}
llvm.mlir.alias external @also_counter : i64 {
  %0 = llvm.mlir.addressof @counter : !llvm.ptr
  llvm.return %0 : !llvm.ptr
}
llvm.func @first(%unused: i32, ...) -> i64 {
  %words = llvm.mlir.constant(8 : i32) : i32
  %list = llvm.alloca %words x i64 : (i32) -> !llvm.ptr
  llvm.intr.vastart %list : !llvm.ptr
  %x = llvm.va_arg %list : (!llvm.ptr) -> i64
  llvm.intr.vaend %list : !llvm.ptr
  llvm.return %x : i64
}
llvm.func @on_throw(...) -> i32 {
  %0 = llvm.mlir.constant(0 : i32) : i32
  llvm.return %0 : i32
}
llvm.func @main() attributes {personality = @on_throw} {
  %answer = llvm.mlir.constant(42 : i64) : i64
  %seven = llvm.mlir.constant(7 : i64) : i64
  %five = llvm.mlir.constant(5 : i64) : i64
  %zero = llvm.mlir.constant(0 : i32) : i32
  %true = llvm.mlir.constant(true) : i1
  %alias = llvm.mlir.addressof @also_counter : !llvm.ptr
  %counter = llvm.mlir.addressof @counter : !llvm.ptr
  %old = llvm.atomicrmw volatile add %alias, %answer syncscope("singlethread") monotonic : !llvm.ptr, i64
  llvm.fence seq_cst
  llvm.intr.assume %true ["nonnull"(%counter : !llvm.ptr)] : i1
  %kept = llvm.intr.invariant.start 8, %counter : !llvm.ptr
  %now = llvm.load %counter : !llvm.ptr -> i64
  llvm.intr.invariant.end %kept, 8, %counter : !llvm.ptr
  %likely = llvm.intr.expect.with.probability %now, %answer, 0.75 : i64
  llvm.invoke @show(%likely) to ^fine unwind ^thrown : (i64) -> ()
^thrown:
  %pad = llvm.landingpad cleanup : !llvm.struct<(ptr, i32)>
  llvm.unreachable
^fine:
  %same = llvm.inline_asm has_side_effects "", "=r,0" %seven : (i64) -> i64
  llvm.call @show(%same) : (i64) -> ()
  %least = llvm.call_intrinsic "llvm.smin"(%seven, %five) : (i64, i64) -> i64
  %passed = llvm.call @first(%zero, %least) vararg(!llvm.func<i64 (i32, ...)>) : (i32, i64) -> i64
  llvm.call @show(%passed) : (i64) -> ()
  %wide = llvm.mlir.constant(1.5 : f64) : f64
  %narrow = llvm.intr.experimental.constrained.fptrunc %wide tonearest ignore : f64 to f32
  llvm.call @printF32(%narrow) : (f32) -> ()
  llvm.return
}
