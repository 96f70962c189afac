// RUN: sparse-opt %s --mlir-print-op-generic | sparse-opt --mlir-print-local-scope > %t
// RUN: grep -v '^//' %s | diff -b - %t
// Each kind of llvm op and type, written as it prints.
module {
  llvm.mlir.global internal constant @s("ab\00") {addr_space = 0 : i32}
  llvm.mlir.global private constant @c(dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>) {addr_space = 0 : i32, alignment = 64 : i64} : !llvm.array<2 x f32>
  llvm.mlir.global external thread_local unnamed_addr @e() {addr_space = 0 : i32} : i32
  llvm.mlir.global external @r() {addr_space = 0 : i32} : !llvm.struct<(i32, ptr)> {
    %0 = llvm.mlir.undef : !llvm.struct<(i32, ptr)>
    llvm.return %0 : !llvm.struct<(i32, ptr)>
  }
  llvm.func @printf(!llvm.ptr, ...) -> i32
  llvm.func internal fastcc @d(%arg0: !llvm.ptr {llvm.noalias}) attributes {llvm.emit_c_interface, no_inline, passthrough = ["nounwind"], sym_visibility = "private"} {
    llvm.return
  }
  llvm.func @ty(!llvm.ptr<1>, !llvm.struct<packed (i8, array<2 x vector<4xf32>>, struct<()>)>, vector<4x!llvm.ptr>, !llvm.struct<"n", (i32)>, !llvm.struct<"o", opaque>, !llvm.array<2 x ptr>) attributes {memory_effects = #llvm.memory_effects<other = none, argMem = read, inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = none>, t = !llvm.func<void (i32, ...)>}
  llvm.func @f(%arg0: !llvm.ptr, %arg1: i64, %arg2: f32, %arg3: vector<4xf32>, %arg4: vector<4xi1>, %arg5: i1, %arg6: vector<4x!llvm.ptr>, %arg7: vector<4xi32>, %arg8: i32) -> f32 {
    %0 = llvm.mlir.constant(1 : index) {a} : i64
    %1 = llvm.mlir.zero {a} : !llvm.ptr
    %2 = llvm.mlir.poison : !llvm.struct<(i64, array<2 x f32>)>
    %3 = llvm.insertvalue %arg2, %2[1, 0] {a} : !llvm.struct<(i64, array<2 x f32>)>
    %4 = llvm.extractvalue %2[1] {a} : !llvm.struct<(i64, array<2 x f32>)>
    %5 = llvm.mlir.addressof @s {a} : !llvm.ptr
    %6 = llvm.add %arg1, %arg1 overflow<nsw, nuw> {a} : i64
    %7 = llvm.add %arg1, %arg1 : i64
    %8 = llvm.sdiv exact %arg1, %arg1 {a} : i64
    %9 = llvm.or disjoint %arg1, %arg1 : i64
    %10 = llvm.fadd %arg2, %arg2 {fastmathFlags = #llvm.fastmath<nnan, contract, reassoc>} : f32
    %11 = llvm.fneg %arg2 : f32
    %12 = llvm.icmp "slt" %arg1, %arg1 {a} : i64
    %13 = llvm.fcmp "_true" %arg3, %arg3 : vector<4xf32>
    %14 = llvm.select %arg5, %arg2, %arg2 : i1, f32
    %15 = llvm.trunc %arg1 overflow<nsw> : i64 to i32
    %16 = llvm.trunc %arg1 : i64 to i32
    %17 = llvm.zext nneg %arg8 : i32 to i64
    %18 = llvm.inttoptr %arg1 : i64 to !llvm.ptr
    %19 = llvm.fpext %arg2 : f32 to f64
    %20 = llvm.alloca %arg1 x f32 {alignment = 8 : i64} : (i64) -> !llvm.ptr
    %21 = llvm.load %arg0 {alignment = 4 : i64} : !llvm.ptr -> f32
    %22 = llvm.load volatile %arg0 atomic acquire invariant {alignment = 4 : i64} : !llvm.ptr -> f32
    llvm.store volatile %arg2, %arg0 atomic release {alignment = 4 : i64, nontemporal} : f32, !llvm.ptr
    llvm.store %arg2, %arg0 : f32, !llvm.ptr
    %23 = llvm.getelementptr inbounds|nuw %arg0[%arg1, 1] {a} : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<(i64, f32)>
    %24 = llvm.getelementptr %arg0[%arg7] : (!llvm.ptr, vector<4xi32>) -> vector<4x!llvm.ptr>, f32
    %25 = llvm.getelementptr nusw %arg0[1] : (!llvm.ptr) -> !llvm.ptr, f32
    %26 = llvm.call @printf(%arg0, %arg1) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i64) -> i32
    llvm.call fastcc tail @d(%arg0) {a} : (!llvm.ptr) -> ()
    llvm.call %arg0(%arg1) : !llvm.ptr, (i64) -> ()
    %27 = llvm.insertelement %arg2, %arg3[%arg1 : i64] {a} : vector<4xf32>
    %28 = llvm.extractelement %arg3[%arg1 : i64] {a} : vector<4xf32>
    %29 = llvm.shufflevector %arg3, %arg3 [0, 1, -1] {a} : vector<4xf32>
    %30 = llvm.intr.sqrt(%arg2) : (f32) -> f32
    %31 = llvm.intr.smax(%arg1, %arg1) : (i64, i64) -> i64
    %32 = "llvm.intr.abs"(%arg1) <{is_int_min_poison = false}> : (i64) -> i64
    %33 = "llvm.intr.ctlz"(%arg1) <{is_zero_poison = false}> : (i64) -> i64
    %34 = llvm.intr.ctpop(%arg1) : (i64) -> i64
    %35 = llvm.intr.powi(%arg2, %arg8) : (f32, i32) -> f32
    %36 = llvm.intr.masked.load %arg0, %arg4, %arg3 {alignment = 4 : i32} : (!llvm.ptr, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
    llvm.intr.masked.store %arg3, %arg0, %arg4 {alignment = 4 : i32} : vector<4xf32>, vector<4xi1> into !llvm.ptr
    %37 = llvm.intr.masked.gather %arg6, %arg4, %arg3 {alignment = 4 : i32} : (vector<4x!llvm.ptr>, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
    llvm.intr.masked.scatter %arg3, %arg6, %arg4 {alignment = 4 : i32} : vector<4xf32>, vector<4xi1> into vector<4x!llvm.ptr>
    %38 = "llvm.intr.vector.reduce.fadd"(%arg2, %arg3) <{fastmathFlags = #llvm.fastmath<none>}> : (f32, vector<4xf32>) -> f32
    %39 = "llvm.intr.vector.reduce.add"(%arg7) : (vector<4xi32>) -> i32
    %40 = llvm.intr.vector.reduce.fmax(%arg3) : (vector<4xf32>) -> f32
    %41 = "llvm.intr.vscale"() : () -> i64
    %42 = llvm.intr.stepvector : vector<4xi32>
    %43 = llvm.intr.stacksave : !llvm.ptr
    llvm.intr.stackrestore %arg0 : !llvm.ptr
    "llvm.intr.memcpy"(%arg0, %arg0, %arg1) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
    %44 = "llvm.intr.uadd.with.overflow"(%arg1, %arg1) : (i64, i64) -> !llvm.struct<(i64, i1)>
    %45 = "llvm.intr.is.fpclass"(%arg2) <{bit = 3 : i32}> : (f32) -> i1
    %46 = llvm.freeze %arg1 : i64
    %47 = llvm.atomicrmw add %arg0, %arg1 monotonic : !llvm.ptr, i64
    %48 = llvm.cmpxchg %arg0, %arg1, %arg1 acq_rel monotonic : !llvm.ptr, i64
    %49 = "llvm.intr.masked.expandload"(%arg0, %arg4, %arg3) : (!llvm.ptr, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
    "llvm.intr.masked.compressstore"(%arg3, %arg0, %arg4) : (vector<4xf32>, !llvm.ptr, vector<4xi1>) -> ()
    %50 = llvm.intr.sincos(%arg2) : (f32) -> !llvm.struct<(f32, f32)>
    %51 = llvm.intr.tan(%arg2) : (f32) -> f32
    %52 = llvm.intr.atan2(%arg2, %arg2) : (f32, f32) -> f32
    llvm.intr.assume %arg5 : i1
    llvm.intr.trap
    "llvm.intr.prefetch"(%arg0) <{cache = 1 : i32, hint = 3 : i32, rw = 0 : i32}> : (!llvm.ptr) -> ()
    llvm.cond_br %arg5, ^bb1(%arg1 : i64), ^bb2 {a}
  ^bb1(%53: i64):  // 3 preds: ^bb0, ^bb1, ^bb4
    llvm.switch %arg8 : i32, ^bb2 [
      1: ^bb1(%53 : i64),
      -2: ^bb3
    ] {a}
  ^bb2:  // 2 preds: ^bb0, ^bb1
    llvm.br ^bb6 {a}
  ^bb3:  // 3 preds: ^bb1, ^bb5, ^bb5
    llvm.unreachable
  ^bb4:  // no predecessors
    llvm.switch %arg8 : i32, ^bb1(%arg1 : i64) [
    ]
  ^bb5:  // no predecessors
    llvm.cond_br %arg5 weights([1, 2]), ^bb3, ^bb3
  ^bb6:  // pred: ^bb2
    llvm.return {a} %arg2 : f32
  }
}
