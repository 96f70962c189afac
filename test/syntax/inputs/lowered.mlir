#access_group = #llvm.access_group<id = distinct[0]<>>
#alias_scope_domain = #llvm.alias_scope_domain<id = distinct[1]<>, description = "d">
#di_basic_type = #llvm.di_basic_type<tag = DW_TAG_base_type, name = "int", sizeInBits = 32, encoding = DW_ATE_signed>
#di_file = #llvm.di_file<"a.c" in "d">
#di_null_type = #llvm.di_null_type
#di_subprogram = #llvm.di_subprogram<annotations = #llvm.di_annotation<name = "k", value = "v">, #llvm.di_annotation<name = "k", value = "v">>
#loc = loc("a":1:1)
#loc1 = loc("a":1:2)
#loop_annotation = #llvm.loop_annotation<disableNonforced = true>
#loop_interleave = #llvm.loop_interleave<count = 1 : i32>
#loop_licm = #llvm.loop_licm<disable = false, versioningDisable = true>
#loop_peeled = #llvm.loop_peeled<count = 2 : i32>
#loop_pipeline = #llvm.loop_pipeline<disable = true, initiationinterval = 1 : i32>
#loop_unswitch = #llvm.loop_unswitch<partialDisable = true>
#mmra_tag = #llvm.mmra_tag<"a":"b">
#tbaa_root = #llvm.tbaa_root
#tbaa_root1 = #llvm.tbaa_root<id = "r">
#alias_scope = #llvm.alias_scope<id = "s", domain = #alias_scope_domain, description = "s">
#di_compile_unit = #llvm.di_compile_unit<id = distinct[2]<>, sourceLanguage = DW_LANG_C99, file = #di_file, producer = "p", isOptimized = true, emissionKind = Full, nameTableKind = GNU, splitDebugFilename = "s">
#di_composite_type = #llvm.di_composite_type<recId = distinct[3]<>, tag = DW_TAG_array_type, name = "s", file = #di_file, line = 2, scope = #di_file, baseType = #di_basic_type, flags = "Public|Vector", sizeInBits = 64, alignInBits = 8, dataLocation = <[DW_OP_LLVM_fragment(0, 8), DW_OP_deref]>, rank = <[DW_OP_LLVM_fragment(0, 8), DW_OP_deref]>, allocated = <[DW_OP_LLVM_fragment(0, 8), DW_OP_deref]>, associated = <[DW_OP_LLVM_fragment(0, 8), DW_OP_deref]>, elements = #llvm.di_subrange<count = 4 : i64, lowerBound = 0 : i64, upperBound = 3 : i64, stride = 1 : i64>, #llvm.di_generic_subrange<count = #llvm.di_expression<[DW_OP_LLVM_fragment(0, 8), DW_OP_deref]>, lowerBound = #llvm.di_expression<[DW_OP_LLVM_fragment(0, 8), DW_OP_deref]>, upperBound = #llvm.di_expression<[DW_OP_LLVM_fragment(0, 8), DW_OP_deref]>, stride = #llvm.di_expression<[DW_OP_LLVM_fragment(0, 8), DW_OP_deref]>>>
#di_derived_type = #llvm.di_derived_type<tag = DW_TAG_pointer_type, name = "p", baseType = #di_basic_type, sizeInBits = 64, alignInBits = 8, offsetInBits = 4, dwarfAddressSpace = 0, extraData = #di_basic_type>
#di_module = #llvm.di_module<file = #di_file, scope = #di_file, name = "m", configMacros = "m", includePath = "i", apinotes = "n", line = 1, isDecl = true>
#di_namespace = #llvm.di_namespace<name = "n", scope = #di_file, exportSymbols = false>
#loop_distribute = #llvm.loop_distribute<disable = true, followupCoincident = #loop_annotation, followupSequential = #loop_annotation, followupFallback = #loop_annotation, followupAll = #loop_annotation>
#loop_unroll = #llvm.loop_unroll<disable = true, count = 2 : i64, runtimeDisable = true, full = true, followupUnrolled = #loop_annotation, followupRemainder = #loop_annotation, followupAll = #loop_annotation>
#loop_unroll_and_jam = #llvm.loop_unroll_and_jam<disable = false, count = 2 : i32, followupOuter = #loop_annotation, followupInner = #loop_annotation, followupRemainderOuter = #loop_annotation, followupRemainderInner = #loop_annotation, followupAll = #loop_annotation>
#loop_vectorize = #llvm.loop_vectorize<disable = false, predicateEnable = true, scalableEnable = true, width = 4 : i32, followupVectorized = #loop_annotation, followupEpilogue = #loop_annotation, followupAll = #loop_annotation>
#di_global_variable = #llvm.di_global_variable<scope = #di_namespace, name = "g", linkageName = "l", file = #di_file, line = 0, type = #di_basic_type, isLocalToUnit = true, isDefined = true, alignInBits = 8>
#di_imported_entity = #llvm.di_imported_entity<tag = DW_TAG_imported_module, scope = #di_file, entity = #di_module, file = #di_file, line = 1, name = "n", elements = #di_module>
#di_subroutine_type = #llvm.di_subroutine_type<callingConvention = DW_CC_normal, types = #di_null_type, #di_derived_type, #di_composite_type>
#tbaa_type_desc = #llvm.tbaa_type_desc<id = "t", members = {<#tbaa_root1, 0>, <#tbaa_root1, 4>}>
#di_common_block = #llvm.di_common_block<scope = #di_subprogram, decl = #di_global_variable, name = "c", file = #di_file, line = 3>
#di_global_variable_expression = #llvm.di_global_variable_expression<var = #di_global_variable, expr = <>>
#di_subprogram1 = #llvm.di_subprogram<recId = distinct[4]<>, isRecSelf = true, id = distinct[5]<>, compileUnit = #di_compile_unit, scope = #di_file, name = "f", linkageName = "l", file = #di_file, line = 1, scopeLine = 2, subprogramFlags = "Definition|Optimized", type = #di_subroutine_type, retainedNodes = #di_imported_entity>
#tbaa_tag = #llvm.tbaa_tag<base_type = #tbaa_type_desc, access_type = #tbaa_type_desc, offset = 0, constant = true>
#di_label = #llvm.di_label<scope = #di_subprogram1, name = "l", file = #di_file, line = 3>
#di_lexical_block = #llvm.di_lexical_block<scope = #di_subprogram1, file = #di_file, line = 1, column = 2>
#loc2 = loc(fused<#di_subprogram1>[#loc])
#loc3 = loc(fused<#di_subprogram1>[#loc1])
#di_lexical_block_file = #llvm.di_lexical_block_file<scope = #di_lexical_block, file = #di_file, discriminator = 0>
#loop_annotation1 = #llvm.loop_annotation<disableNonforced = true, vectorize = #loop_vectorize, interleave = #loop_interleave, unroll = #loop_unroll, unrollAndJam = #loop_unroll_and_jam, licm = #loop_licm, distribute = #loop_distribute, pipeline = #loop_pipeline, peeled = #loop_peeled, unswitch = #loop_unswitch, mustProgress = true, isVectorized = false, startLoc = #loc2, endLoc = #loc3, parallelAccesses = #access_group, #access_group>
#di_local_variable = #llvm.di_local_variable<scope = #di_lexical_block_file, name = "x", file = #di_file, line = 1, arg = 1, alignInBits = 8, type = #di_basic_type, flags = Artificial>
#di_string_type = #llvm.di_string_type<tag = DW_TAG_string_type, name = "s", sizeInBits = 8, alignInBits = 8, stringLength = #di_local_variable, stringLengthExp = <[DW_OP_LLVM_fragment(0, 8), DW_OP_deref]>, stringLocationExp = <[DW_OP_LLVM_fragment(0, 8), DW_OP_deref]>, encoding = DW_ATE_ASCII>
module attributes {a.a = [#di_common_block, #di_string_type, #llvm.constant_range<i32, 0, 12>, #llvm.vscale_range<minRange = 1 : i32, maxRange = 4 : i32>, #llvm.framePointerKind<"non-leaf">, #llvm.framePointerKind<all>, #llvm.uwtableKind<async>, #llvm.target_features<["+sse", "-avx"]>, #llvm.target<triple = "x", chip = "c", features = <["+a"]>>, #llvm.vec_type_hint<hint = i32, is_signed = true>, #llvm.zero, #llvm.undef, #llvm.poison, #llvm.overflow<nsw, nuw>, #mmra_tag, #llvm.address_space<3>, #llvm.dereferenceable<bytes = 4, mayBeNull = true>, #llvm.dependent_libraries<"a", "b">, #llvm.mlir.workgroup_attribution<4 : i64, i32>, #llvm.cconv<cc_10>, #tbaa_root, #llvm.di_expression<>], a.t = [!llvm.token, !llvm.label, !llvm.metadata, !llvm.ppc_fp128, !llvm.x86_amx, !llvm.target<"a", i32, !llvm.ptr, 1, 2>, !llvm.target<"b">, !llvm.struct<(!llvm.ppc_fp128, target<"c", 3>)>, !llvm.func<token (metadata)>]} {
  llvm.comdat @cd {
    llvm.comdat_selector @any any
    llvm.comdat_selector @l nodeduplicate
  }
  llvm.mlir.global internal thread_local unnamed_addr constant @g(1 : i32) comdat(@cd::@any) {addr_space = 0 : i32, dbg_exprs = [#di_global_variable_expression], externally_initialized} : i32
  llvm.mlir.global external @z(#llvm.zero) {addr_space = 0 : i32} : !llvm.array<2 x i32>
  llvm.mlir.global external @u(#llvm.undef) {addr_space = 0 : i32} : i32
  llvm.mlir.alias private hidden thread_local unnamed_addr @al {dso_local} : i32 {
    %0 = llvm.mlir.addressof @g : !llvm.ptr
    llvm.return %0 : !llvm.ptr
  }
  llvm.mlir.global_ctors ctors = [@v], priorities = [0 : i32], data = [#llvm.zero]
  llvm.mlir.global_dtors dtors = [@v], priorities = [0 : i32], data = [#llvm.zero]
  llvm.linker_options ["-l", "m"]
  llvm.module_flags [#llvm.mlir.module_flag<error, "wchar_size", 4 : i32>, #llvm.mlir.module_flag<append, "CG Profile", [#llvm.cgprofile_entry<from = @v, to = @v, count = 2>]>]
  llvm.func @res() -> !llvm.ptr {
    %0 = llvm.mlir.addressof @v : !llvm.ptr
    llvm.return %0 : !llvm.ptr
  }
  llvm.mlir.ifunc external @if : !llvm.func<void ()>, !llvm.ptr @res {dso_local}
  llvm.func @v() {
    llvm.return
  }
  llvm.func @p(...) -> i32
  llvm.func @q(i32) -> i32
  llvm.func internal spir_funccc @w() vscale_range(1, 4) comdat(@cd::@any) attributes {convergent, frame_pointer = #llvm.framePointerKind<all>, function_entry_count = 3 : i64, garbageCollector = "g", inline_hint, no_infs_fp_math = true, target_features = #llvm.target_features<["+a"]>, tune_cpu = "x", uwtable_kind = #llvm.uwtableKind<sync>} {
    llvm.return
  }
  llvm.func @f(%arg0: i32, %arg1: !llvm.ptr, %arg2: i1, %arg3: f32, %arg4: vector<4xf32>, %arg5: vector<4xi1>, %arg6: vector<4xi32>, %arg7: vector<[4]xf32>, %arg8: i64, %arg9: f64, %arg10: i8) attributes {personality = @p} {
    llvm.intr.dbg.value #di_local_variable = %arg0 : i32
    llvm.intr.dbg.declare #di_local_variable #llvm.di_expression<[DW_OP_LLVM_fragment(0, 8), DW_OP_deref]> = %arg1 : !llvm.ptr
    llvm.intr.dbg.label #di_label
    %0 = llvm.mlir.zero : !llvm.ptr
    %1 = llvm.load volatile %arg1 atomic syncscope("a") acquire invariant invariant_group {access_groups = [#access_group], alias_scopes = [#alias_scope], alignment = 4 : i64, noalias_scopes = [#alias_scope], nontemporal, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %2 = llvm.load %arg1 dereferenceable<bytes = 4> : !llvm.ptr -> !llvm.ptr
    %3 = llvm.inttoptr %arg8 dereferenceable<bytes = 4, mayBeNull = true> : i64 to !llvm.ptr
    llvm.store volatile %arg0, %arg1 atomic syncscope("a") release invariant_group {alignment = 4 : i64} : i32, !llvm.ptr
    %4 = llvm.atomicrmw volatile uinc_wrap %arg1, %arg0 syncscope("a") monotonic : !llvm.ptr, i32
    %5 = llvm.atomicrmw fminimum %arg1, %arg3 monotonic : !llvm.ptr, f32
    %6 = llvm.atomicrmw usub_sat %arg1, %arg0 monotonic : !llvm.ptr, i32
    %7 = llvm.cmpxchg weak volatile %arg1, %arg0, %arg0 syncscope("a") acq_rel monotonic : !llvm.ptr, i32
    llvm.fence syncscope("a") seq_cst
    llvm.fence acquire
    %8 = llvm.alloca inalloca %arg0 x i32 : (i32) -> !llvm.ptr
    %9 = llvm.inline_asm has_side_effects is_align_stack tail_call_kind = <tail> asm_dialect = intel operand_attrs = [{}] "nop", "=r,r" %arg0 : (i32) -> i32
    llvm.inline_asm "nop", ""  : () -> ()
    %10 = llvm.call_intrinsic "llvm.x"(%arg3) {fastmathFlags = #llvm.fastmath<fast>} : (f32 {llvm.noundef}) -> (f32 {llvm.noundef})
    llvm.call_intrinsic "llvm.y"() ["a"(%arg0 : i32)] : () -> ()
    %11 = llvm.call @q(%arg0) ["a"(%arg0, %arg1 : i32, !llvm.ptr), "b"()] {convergent} : (i32 {llvm.noundef}) -> (i32 {llvm.signext})
    llvm.intr.assume %arg2 ["align"(%arg1, %arg0 : !llvm.ptr, i32)] : i1
    %12 = llvm.va_arg %arg1 : (!llvm.ptr) -> i32
    %13 = llvm.mlir.none : !llvm.token
    %14 = llvm.dso_local_equivalent @q : !llvm.ptr
    %15 = llvm.blockaddress <function = @f, tag = <id = 1>> : !llvm.ptr
    llvm.intr.vastart %arg1 : !llvm.ptr
    llvm.intr.vacopy %arg1 to %arg1 : !llvm.ptr, !llvm.ptr
    llvm.intr.vaend %arg1 : !llvm.ptr
    llvm.intr.lifetime.start %8 : !llvm.ptr
    llvm.intr.lifetime.end %8 : !llvm.ptr
    %16 = llvm.intr.invariant.start 4, %arg1 : !llvm.ptr
    llvm.intr.invariant.end %16, 4, %arg1 : !llvm.ptr
    %17 = llvm.intr.launder.invariant.group %arg1 : !llvm.ptr
    %18 = llvm.intr.strip.invariant.group %arg1 : !llvm.ptr
    llvm.intr.experimental.noalias.scope.decl #alias_scope
    %19 = llvm.intr.expect %arg0, %arg0 : i32
    %20 = llvm.intr.expect.with.probability %arg0, %arg0, 5.000000e-01 : i32
    %21 = "llvm.intr.is.constant"(%arg0) : (i32) -> i1
    %22 = llvm.intr.ssa.copy %arg0 : i32
    %23 = "llvm.intr.threadlocal.address"(%arg1) : (!llvm.ptr) -> !llvm.ptr
    %24 = llvm.intr.ptrmask %arg1, %arg8 : (!llvm.ptr, i64) -> !llvm.ptr
    %25 = llvm.intr.scmp(%arg0, %arg0) : (i32, i32) -> i8
    %26 = llvm.intr.sshl.sat(%arg0, %arg0) : (i32, i32) -> i32
    %27 = llvm.intr.lround(%arg3) : (f32) -> i32
    %28 = llvm.intr.llrint(%arg3) : (f32) -> i64
    %29 = llvm.intr.frexp(%arg3) : (f32) -> !llvm.struct<(f32, i32)>
    %30 = llvm.intr.ldexp(%arg3, %arg0) : (f32, i32) -> f32
    llvm.intr.debugtrap
    llvm.intr.ubsantrap <{failureKind = 1 : i8}>
    %31 = llvm.intr.eh.typeid.for %arg1 : (!llvm.ptr) -> i32
    %32 = "llvm.intr.annotation"(%arg0, %arg1, %arg1, %arg0) : (i32, !llvm.ptr, !llvm.ptr, i32) -> i32
    %33 = "llvm.intr.ptr.annotation"(%arg1, %arg1, %arg1, %arg0, %arg1) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i32, !llvm.ptr) -> !llvm.ptr
    "llvm.intr.var.annotation"(%arg1, %arg1, %arg1, %arg0, %arg1) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i32, !llvm.ptr) -> ()
    "llvm.intr.memcpy.inline"(%arg1, %arg1) <{arg_attrs = [{llvm.align = 4 : i64}, {}], isVolatile = false, len = 4 : i64, tbaa = [#tbaa_tag]}> : (!llvm.ptr, !llvm.ptr) -> ()
    "llvm.intr.memset.inline"(%arg1, %arg10) <{isVolatile = false, len = 4 : i64}> : (!llvm.ptr, i8) -> ()
    %34 = llvm.intr.get.active.lane.mask %arg0, %arg0 : i32, i32 to vector<4xi1>
    %35 = llvm.intr.vector.insert %arg4, %arg7[0] : vector<4xf32> into vector<[4]xf32>
    %36 = llvm.intr.vector.extract %arg7[0] : vector<4xf32> from vector<[4]xf32>
    %37 = "llvm.intr.vector.interleave2"(%arg4, %arg4) : (vector<4xf32>, vector<4xf32>) -> vector<8xf32>
    %38 = "llvm.intr.vector.deinterleave2"(%arg4) : (vector<4xf32>) -> !llvm.struct<(vector<2xf32>, vector<2xf32>)>
    %39 = llvm.intr.matrix.multiply %arg4, %arg4 {lhs_columns = 2 : i32, lhs_rows = 2 : i32, rhs_columns = 2 : i32} : (vector<4xf32>, vector<4xf32>) -> vector<4xf32>
    %40 = llvm.intr.matrix.transpose %arg4 {columns = 2 : i32, rows = 2 : i32} : vector<4xf32> into vector<4xf32>
    %41 = llvm.intr.matrix.column.major.load %arg1, <stride = %arg0> {columns = 2 : i32, isVolatile = false, rows = 2 : i32} : vector<4xf32> from !llvm.ptr stride i32
    llvm.intr.matrix.column.major.store %arg4, %arg1, <stride = %arg0> {columns = 2 : i32, isVolatile = false, rows = 2 : i32} : vector<4xf32> to !llvm.ptr stride i32
    %42 = llvm.intr.experimental.constrained.fptrunc %arg9 tonearestaway maytrap : f64 to f32
    %43 = llvm.intr.experimental.constrained.fpext %arg3 strict : f32 to f64
    %44 = llvm.intr.experimental.constrained.sitofp %arg0 dynamic ignore : i32 to f32
    %45 = llvm.intr.experimental.constrained.uitofp %arg0 towardzero ignore : i32 to f32
    %46 = llvm.intr.experimental.constrained.uitofp %arg0 upward ignore : i32 to f32
    %47 = "llvm.intr.vp.add"(%arg6, %arg6, %arg5, %arg0) : (vector<4xi32>, vector<4xi32>, vector<4xi1>, i32) -> vector<4xi32>
    %48 = llvm.intr.coro.id %arg0, %arg1, %arg1, %arg1 : (i32, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> !llvm.token
    %49 = llvm.intr.coro.begin %48, %arg1 : (!llvm.token, !llvm.ptr) -> !llvm.ptr
    %50 = llvm.intr.coro.size : i64
    %51 = llvm.intr.coro.save %arg1 : (!llvm.ptr) -> !llvm.token
    %52 = llvm.intr.coro.suspend %51, %arg2 : i8
    %53 = llvm.intr.coro.end %arg1, %arg2, %13 : (!llvm.ptr, i1, !llvm.token) -> i1
    %54 = llvm.intr.coro.free %48, %arg1 : (!llvm.token, !llvm.ptr) -> !llvm.ptr
    %55 = llvm.intr.coro.promise %arg1, %arg0, %arg2 : (!llvm.ptr, i32, i1) -> !llvm.ptr
    llvm.intr.coro.resume %arg1 : !llvm.ptr
    %56 = llvm.invoke fastcc @q(%arg0) to ^bb1(%arg0 : i32) unwind ^bb5 : (i32) -> i32
  ^bb1(%57: i32):  // 2 preds: ^bb0, ^bb4
    llvm.invoke %arg1(%arg0) to ^bb2 unwind ^bb5 vararg(!llvm.func<void (...)>) {branch_weights = array<i32: 1, 2>} : !llvm.ptr, (i32) -> ()
  ^bb2:  // 3 preds: ^bb1, ^bb2, ^bb4
    llvm.blocktag <id = 1>
    llvm.cond_br %arg2 weights([1, 2]), ^bb2, ^bb3 {loop_annotation = #loop_annotation1}
  ^bb3:  // pred: ^bb2
    llvm.switch %arg0 : i32, ^bb4 [
    ] {branch_weights = array<i32: 1>}
  ^bb4:  // pred: ^bb3
    llvm.indirectbr %arg1 : !llvm.ptr, [
    ^bb1(%arg0 : i32),
    ^bb2
    ]
  ^bb5:  // 2 preds: ^bb0, ^bb1
    %58 = llvm.landingpad cleanup (catch %0 : !llvm.ptr) (catch %0 : !llvm.ptr) : !llvm.struct<(ptr, i32)>
    llvm.resume %58 : !llvm.struct<(ptr, i32)>
  }
}
