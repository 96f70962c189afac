"""The named pipelines, as tables of passes. A pass is imported only when a pipeline yields it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sparse_opt.algebra.parallel import Strategy
from sparse_opt.ir import error, registry
from sparse_opt.passes import Nested, Pass, Pipeline, Step, option
from sparse_opt.passes.registry import named_pass
from sparse_opt.sparsifier.emit.kernel import EmitStrategy
from sparse_opt.targets import Target, target_option

_PARALLEL = "Which loops become scf.parallel, unless their iterations would race."
_EMIT = "What sparsification makes loops of."
_VL = "The vector length for innermost loops; 0 for scalar code."
_LIBRARY = "Keep sparse tensors in LLVM's runtime library, not in generated code."
_INITIALIZE = "Zero the unused part of the buffers of sparse tensors."
_DEALLOCS = "Free the buffers of sparse tensors that are deallocated."
_OPTIMIZE = "Add our own passes for faster code, which mlir-opt lacks."
_PLAN = "With optimize, choose the kernels and their order by cost."
_CHECKS = "Stop with an error at a bad size, subscript, slice or integer division."
_WIDEN = "Keep the sums of f16, bf16 and f32 in f64 until they are complete."
_LIBGEN = "Compute the products that cuSPARSE has on a GPU, with copies of their operands."
_PORTABLE = "No effect: the code is portable, and LLVM chooses the instructions."


def on_functions(*passes: Step) -> Nested:
    return Nested("func.func", passes)


def _linalg_to_loops(strategy: Strategy) -> Pass:
    loops = "loops" if strategy is Strategy.NONE else "parallel-loops"
    return named_pass(f"convert-linalg-to-{loops}")


def _imply_for_device(pipeline: SparsificationAndBufferization | Sparsifier) -> None:
    """Only our own passes make code for one, and the library's tensors are the host's."""
    if pipeline.target.is_device:
        object.__setattr__(pipeline, "optimize", True)
        object.__setattr__(pipeline, "enable_runtime_library", False)


@dataclass(frozen=True)
class SparsificationAndBufferization(Pipeline, anchor="builtin.module"):
    """Lower all tensors, sparse and dense, to buffers."""

    vl: int = option(0, _VL, minimum=0)
    enable_vla_vectorization: bool = option(False, "Use scalable vectors, of vl times vscale.")
    enable_simd_index32: bool = option(False, "Gather and scatter with 32-bit coordinates.")
    enable_gpu_libgen: bool = option(False, _LIBGEN)
    sparse_emit_strategy: EmitStrategy = option(EmitStrategy.FUNCTIONAL, _EMIT)
    parallelization_strategy: Strategy = option(Strategy.NONE, _PARALLEL)
    enable_runtime_library: bool = option(False, _LIBRARY)
    enable_buffer_initialization: bool = option(False, _INITIALIZE)
    create_sparse_deallocs: bool = option(False, _DEALLOCS)
    optimize: bool = option(False, _OPTIMIZE)
    plan: bool = option(True, _PLAN)
    check_allocations: bool = option(False, "Stop with an error if dense levels are too large.")
    widen_sums: bool = option(False, _WIDEN)
    target: Target = target_option()

    def __post_init__(self) -> None:
        _imply_for_device(self)

    def steps(self) -> Iterator[Step]:
        if self.optimize and self.plan:
            yield on_functions(named_pass("sparse-plan"))
        yield named_pass("sparse-keep-promises", enable_runtime_library=self.enable_runtime_library)
        yield named_pass("pre-sparsification-rewrite")
        if self.enable_gpu_libgen:
            has_coo = self.enable_runtime_library
            yield named_pass("sparse-gpu-codegen", num_threads=0, enable_runtime_library=has_coo)
        if self.optimize:
            yield on_functions(named_pass("sparse-copies-to-conversions"))
        yield named_pass(
            "sparse-legalize",
            reorder_products=self.optimize,
            follow_entries=self.optimize,
            avoid_insertion=self.target.is_device,
            widen_sums=self.widen_sums,
        )
        if self.optimize:
            yield from self.target.backend.on_kernels(self.target)
        if self.widen_sums:
            has_tags = self.sparse_emit_strategy is not EmitStrategy.SPARSE_ITERATOR
            yield on_functions(named_pass("sparse-widen-outputs", skip_carried=has_tags))
        yield on_functions(named_pass("empty-tensor-to-alloc-tensor"))
        yield named_pass("sparse-unmask-accesses")
        yield named_pass("sparse-copy-insertion")
        yield from self._to_loops()
        if self.check_allocations:
            yield on_functions(named_pass("sparse-check-allocations", buffers=False))
        if self.widen_sums:
            yield on_functions(named_pass("sparse-widen-sums"))
        if self.vl:
            yield named_pass(
                "sparse-vectorization",
                vl=self.vl,
                enable_vla_vectorization=self.enable_vla_vectorization,
                enable_simd_index32=self.enable_simd_index32,
            )
        yield from self._to_storage()
        yield named_pass("bufferize-in-place")
        if self.optimize:
            backend, strategy = self.target.backend, self.parallelization_strategy
            yield on_functions(
                named_pass("canonicalize"),
                *backend.on_dense_kernels(parallel=strategy is not Strategy.NONE),
                _linalg_to_loops(strategy),
                *backend.on_buffers(self.target),
            )

    def _to_loops(self) -> Iterator[Step]:
        yield named_pass("sparse-reinterpret-map")
        if self.optimize:
            strategy = self.parallelization_strategy
            yield named_pass("sparse-schedule", parallelization_strategy=strategy, optimize=True)
        yield named_pass(
            "sparsification",
            parallelization_strategy=self.parallelization_strategy,
            sparse_emit_strategy=self.sparse_emit_strategy,
            target=self.target,
        )
        if self.sparse_emit_strategy is EmitStrategy.SPARSE_ITERATOR:
            yield on_functions(named_pass("sparse-space-collapse"))
            yield on_functions(named_pass("lower-sparse-iteration-to-scf"))
        if self.optimize:
            is_serial = self.parallelization_strategy is Strategy.NONE
            target = self.target._replace(threads=1) if is_serial else self.target
            yield from target.backend.on_tensors(target)
        stage = named_pass("stage-sparse-ops", widen_sums=self.widen_sums, target=self.target)
        yield on_functions(stage)
        yield named_pass(
            "lower-sparse-ops-to-foreach",
            enable_runtime_library=self.enable_runtime_library,
            append=self.optimize,
            target=self.target,
            widen_sums=self.widen_sums,
        )
        yield named_pass("sparse-reinterpret-map", scope="except-generic")
        yield on_functions(named_pass("sparse-constants-to-data"))
        yield on_functions(named_pass("lower-sparse-foreach-to-scf"))
        yield named_pass("loop-invariant-code-motion")

    def _to_storage(self) -> Iterator[Step]:
        initialize = self.enable_buffer_initialization
        if self.enable_runtime_library:
            yield named_pass("sparse-tensor-conversion", check_fits=True)
        else:
            yield named_pass(
                "sparse-tensor-codegen",
                create_sparse_deallocs=self.create_sparse_deallocs,
                enable_buffer_initialization=initialize,
            )
        yield named_pass(
            "sparse-buffer-rewrite",
            enable_buffer_initialization=initialize,
            recursion=not self.target.is_device,
        )


@dataclass(frozen=True)
class Sparsifier(Pipeline):
    """Lower a program all the way to the llvm dialect, for mlir-runner or --emit=llvm."""

    is_shorthand = True

    enable_runtime_library: bool = option(True, _LIBRARY)
    parallelization_strategy: Strategy = option(Strategy.NONE, _PARALLEL)
    sparse_emit_strategy: EmitStrategy = option(EmitStrategy.FUNCTIONAL, _EMIT)
    vl: int = option(0, _VL, minimum=0)
    reassociate_fp_reductions: bool = option(False, "Let float vectors reduce in any order.")
    enable_index_optimizations: bool = option(True, "Assume that vector indices fit in 32 bits.")
    enable_buffer_initialization: bool = option(False, _INITIALIZE)
    create_sparse_deallocs: bool = option(True, "Free each buffer after its last use.")
    optimize: bool = option(False, _OPTIMIZE)
    plan: bool = option(True, _PLAN)
    checks: bool = option(False, _CHECKS)
    widen_sums: bool = option(False, _WIDEN)
    target: Target = target_option()
    test_bufferization_analysis_only: bool = option(False, "Only mark what is written in place.")
    enable_amx: bool = option(False, _PORTABLE)
    enable_arm_neon: bool = option(False, _PORTABLE)
    enable_arm_sve: bool = option(False, _PORTABLE)
    enable_x86vector: bool = option(False, _PORTABLE)
    enable_gpu_libgen: bool = option(False, _LIBGEN)
    gpu_triple: str = option("", "With nvptx64-nvidia-cuda, parallel loops are launched on a GPU.")
    gpu_chip: str = option("sm_75", "With gpu-triple, the architecture.")
    gpu_features: str = option("", "With gpu-triple, LLVM's features, such as +ptx80.")
    gpu_format: str = option(
        "isa", "isa for PTX, llvm for bitcode, bin or fatbin for machine code."
    )
    gpu_num_threads: int = option(
        1024, "With gpu-triple, the threads that share a loop; 0 for library calls.", minimum=0
    )

    def __post_init__(self) -> None:
        _imply_for_device(self)
        if self.gpu_triple and not self.gpu_triple.startswith("nvptx64"):
            raise error(f"'gpu-triple' can be nvptx64-nvidia-cuda; not '{self.gpu_triple}'")
        if self.target.is_device and self.calls_gpu_library:
            raise error(
                f"--{self.name} cannot call a GPU's library with target=gpu: "
                "those calls take their operands from the host"
            )

    @property
    def calls_gpu_library(self) -> bool:
        return self.enable_gpu_libgen or bool(self.gpu_triple and not self.gpu_num_threads)

    @property
    def launches_loops(self) -> bool:
        """In mlir-opt's way, from the host's memory."""
        return bool(self.gpu_triple and self.gpu_num_threads) and not self.target.is_device

    def steps(self) -> Iterator[Step]:
        if self.test_bufferization_analysis_only:
            yield from self._analysis()
            return
        yield from self.to_buffers()
        if self.checks:
            yield on_functions(named_pass("sparse-check-allocations"))
            yield on_functions(named_pass("sparse-check-arithmetic"))
        yield from self.to_device()
        yield from self.to_llvm()

    def _analysis(self) -> Iterator[Step]:
        yield on_functions(named_pass("linalg-generalize-named-ops"))
        yield on_functions(named_pass("linalg-fuse-elementwise-ops"))
        yield named_pass("pre-sparsification-rewrite")
        yield on_functions(named_pass("empty-tensor-to-alloc-tensor"))
        yield named_pass(
            "one-shot-bufferize", bufferize_function_boundaries=True, test_analysis_only=True
        )

    def to_buffers(self) -> Iterator[Step]:
        if registry.ADDED:
            yield named_pass("lower-plugin-dialects")
        yield named_pass("sparse-decompose")
        if self.checks:
            yield named_pass("sparse-unmask-accesses")
            yield on_functions(named_pass("sparse-check-accesses"))
        yield on_functions(named_pass("linalg-generalize-named-ops"))
        fuse = named_pass("linalg-fuse-elementwise-ops", keep_costly_vectors=self.optimize)
        yield on_functions(fuse)
        if self.calls_gpu_library:
            # Before a plan or legalization can change the products.
            yield named_pass(
                "sparse-gpu-codegen",
                num_threads=0,
                enable_runtime_library=self.enable_runtime_library,
                for_cusparse=True,
            )
        if self.optimize and self.plan:
            yield on_functions(named_pass("sparse-plan"))
        yield SparsificationAndBufferization(
            vl=self.vl,
            enable_simd_index32=self.enable_index_optimizations,
            sparse_emit_strategy=self.sparse_emit_strategy,
            parallelization_strategy=self.parallelization_strategy,
            enable_runtime_library=self.enable_runtime_library,
            enable_buffer_initialization=self.enable_buffer_initialization,
            create_sparse_deallocs=self.create_sparse_deallocs,
            optimize=self.optimize,
            plan=False,
            check_allocations=self.checks,
            widen_sums=self.widen_sums,
            target=self.target,
        )
        if self.create_sparse_deallocs:
            yield named_pass("sparse-free-buffers")
        yield named_pass("sparse-storage-specifier-to-llvm")
        yield on_functions(named_pass("canonicalize"))
        if self.launches_loops:
            if self.checks:
                yield on_functions(named_pass("sparse-check-arithmetic"))
            yield named_pass("sparse-gpu-codegen", num_threads=self.gpu_num_threads)
        yield on_functions(_linalg_to_loops(self.parallelization_strategy))

    def to_device(self) -> Iterator[Step]:
        """Follows the checks, since it moves their assertions too."""
        return self.target.backend.to_device(self.target)

    def to_llvm(self) -> Iterator[Step]:
        if self.gpu_triple:
            yield named_pass("gpu-launch-sink-index-computations")
            yield named_pass("gpu-kernel-outlining")
            yield named_pass(
                "nvvm-attach-target",
                triple=self.gpu_triple,
                chip=self.gpu_chip,
                features=self.gpu_features,
            )
        yield named_pass(
            "convert-to-llvm",
            reassociate_fp_reductions=self.reassociate_fp_reductions,
            enable_index_optimizations=self.enable_index_optimizations,
            gpu_format=self.gpu_format,
        )
