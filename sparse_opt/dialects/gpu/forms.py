"""The custom syntax of gpu ops: see grammar/gpu.lark."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.func.signature import Signature, per_value, spell_signature
from sparse_opt.dialects.gpu import sparse_library as library
from sparse_opt.dialects.gpu.asynchronous import ASYNC_TOKEN, AsyncOp, read_tokens, spell_tokens
from sparse_opt.dialects.gpu.kernels import KERNEL, AttributingOp, FuncOp
from sparse_opt.dialects.gpu.launches import LaunchFuncOp, LaunchLikeOp, LaunchOp
from sparse_opt.ir import (
    UNIT,
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    Malformed,
    Op,
    StringAttr,
    SymbolRefAttr,
    Type,
    TypeAttr,
    Value,
    i32,
    i32_array,
    index,
)
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.dialect_symbols import read_enum

_COUNT = "workgroup_attributions"
_NO_CLUSTER = (None, None, None)
_IN_HEADER = ("sym_name", "function_type")
_PER_ARGUMENT = ("arg_attrs", "res_attrs", "workgroup_attrib_attrs", "private_attrib_attrs")


def _tokens(p: Printer, op: AsyncOp) -> str:
    return spell_tokens(p, op.async_token is not None, op.async_dependencies)


def _block_arguments(attributions: Sequence[Tree]) -> list[Tree]:
    return [(name, type, loc) for name, type, _, loc in attributions]


def _attributions(p: Printer, op: AttributingOp) -> str:
    text = ""
    for keyword, buffers in (
        ("workgroup", op.workgroup_attributions),
        ("private", op.private_attributions),
    ):
        marks = op.attributes.get(f"{keyword}_attrib_attrs")
        spelled = [f"{p.name(buffer)} : {p(buffer.type)}" for buffer in buffers]
        for n, entries in enumerate(
            marks.items[: len(buffers)] if isinstance(marks, ArrayAttr) else ()
        ):
            spelled[n] += (
                p.dictionary(entries.mapping) if isinstance(entries, DictionaryAttr) else ""
            )
        text += f" {keyword}({', '.join(spelled)})" if buffers else ""
    return text


def _shared_memory(p: Printer, op: LaunchLikeOp) -> str:
    size = op.dynamic_shared_memory_size
    return f" dynamic_shared_memory_size {p.name(size)}" if size else ""


class Function(Form, of=[FuncOp]):
    rule = "_gpu_func"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        name: SymbolRefAttr,
        signature_tree: Tree,
        workgroup: Tree | None,
        private: Tree | None,
        kernel: Token | None,
        attributes: Dictionary,
        body: Tree,
    ) -> Op:
        signature, workgroup, private = Signature(signature_tree), workgroup or [], private or []
        if any(parameter[0] is None for parameter in signature_tree[0] or ()):
            raise Malformed("the arguments of a gpu.func need names")
        for key in (*_IN_HEADER, _COUNT):
            if key in (attributes or ()):
                raise Malformed(f"'{key}' comes from the function's header; drop the attribute")
        header = {
            "sym_name": StringAttr(name.name),
            "function_type": TypeAttr(FunctionType(signature.inputs, signature.results)),
            _COUNT: IntegerAttr(len(workgroup)),
            "workgroup_attrib_attrs": per_value([buffer[2] for buffer in workgroup]),
            "private_attrib_attrs": per_value([buffer[2] for buffer in private]),
            KERNEL: UNIT if kernel else None,
        }
        return kind.create(
            attributes={**header, **signature.attributes, **(attributes or {})},
            regions=[signature.body(r, body, _block_arguments(workgroup + private))],
        )

    def write(self, p: Printer, op: FuncOp) -> None:
        p.write(f" {op.symbol}{spell_signature(p, op, op.type.inputs, op.type.results)}")
        p.write(_attributions(p, op) + " kernel" * op.is_kernel)
        p.write(p.attributes(op, *_IN_HEADER, *_PER_ARGUMENT, _COUNT, KERNEL, keyword=True) + " ")
        p.region(op.body, entry_arguments=False)


class Launch(Form, of=[LaunchOp]):
    rule = "_gpu_launch"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        tokens: Tree,
        clusters: Tree | None,
        blocks: Tree,
        threads: Tree,
        shared: Token | None,
        module: SymbolRefAttr | None,
        function: SymbolRefAttr | None,
        workgroup: Tree | None,
        private: Tree | None,
        body: Tree,
        attributes: Dictionary,
    ) -> Op:
        results, dependencies = read_tokens(tokens)
        waited = r.values(dependencies, ASYNC_TOKEN)
        block_ids, grid_dims, grid = self._extent(r, blocks)
        thread_ids, block_dims, block = self._extent(r, threads)
        cluster_ids, cluster_dims, cluster = self._extent(r, clusters) if clusters else ([], [], [])
        buffers = [*(workgroup or ()), *(private or ())]
        if any(marks for _, _, marks, _ in buffers):
            raise Malformed("the buffers of a gpu.launch take no attributes")
        indices = block_ids + thread_ids + grid_dims + block_dims + cluster_ids + cluster_dims
        named = {"module": module, "function": function, _COUNT: IntegerAttr(len(workgroup or ()))}
        return kind.create(
            waited,
            *grid,
            *block,
            *(cluster or _NO_CLUSTER),
            r.value(shared, i32) if shared else None,
            results=results,
            attributes={**named, **(attributes or {})},
            regions=[r.region(body, indices + _block_arguments(buffers))],
        )

    def _extent(self, r: Reader, tree: Tree) -> tuple[list[Tree], list[Tree], list[Value]]:
        ids, pairs = tree
        if len(ids) != 3 or len(pairs) != 3:
            raise Malformed("a launch needs three ids and three sizes in each list, for x, y and z")
        return [(name, index) for name in ids], *r.assignments(pairs, [index] * 3)

    def write(self, p: Printer, op: LaunchOp) -> None:
        # mlir-opt loses the dependencies of a launch that gives no token.
        p.write(f" {_tokens(p, op)}".rstrip())
        for keyword, ids, dims, sizes in (
            ("clusters", op.cluster_ids, op.cluster_dims, op.cluster_size),
            ("blocks", op.block_ids, op.grid_dims, op.grid_size),
            ("threads", op.thread_ids, op.block_dims, op.block_size),
        ):
            if sizes:
                p.write(f" {keyword}({p.names(ids)}) in ({p.assignments(dims, sizes)})")
        p.write(_shared_memory(p, op))
        for keyword, name in (("module", op.module), ("function", op.function)):
            p.write(f" {keyword}({name})" if name else "")
        p.write(_attributions(p, op) + " ")
        p.region(op.body, entry_arguments=False)
        p.write(p.attributes(op, "module", "function", _COUNT))


class LaunchFunc(Form, of=[LaunchFuncOp]):
    rule = "_gpu_launch_func"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        tokens: Tree,
        stream: Tree | None,
        kernel: SymbolRefAttr,
        clusters: list[Token] | None,
        blocks: list[Token],
        threads: list[Token],
        size_type: Type | None,
        shared: Token | None,
        arguments: Tree | None,
        attributes: Dictionary,
    ) -> Op:
        results, dependencies = read_tokens(tokens)
        return kind.create(
            r.values(dependencies, ASYNC_TOKEN),
            *r.values(blocks + threads, size_type or index),
            *(r.values(clusters, size_type or index) or _NO_CLUSTER),
            r.value(shared, i32) if shared else None,
            [r.value(*argument) for argument in arguments or ()],
            r.value(*stream) if stream else None,
            results=results,
            attributes={**(attributes or {}), "kernel": kernel},
        )

    def write(self, p: Printer, op: LaunchFuncOp) -> None:
        p.write(f" {_tokens(p, op)}")
        p.write(f"<{p.typed_names([op.async_object])}>" if op.async_object else "")
        p.write(f" {op.kernel}")
        p.write(f" clusters in ({p.names(op.cluster_size)})" if op.cluster_size else "")
        p.write(f" blocks in ({p.names(op.grid_size)}) threads in ({p.names(op.block_size)}) ")
        p.write("" if op.grid_size_x.type is index else f": {p(op.grid_size_x.type)}")
        arguments = ", ".join(p.typed_names([value]) for value in op.kernel_operands)
        p.write(f"{_shared_memory(p, op)} {arguments and f'args({arguments})'}")
        p.write(p.attributes(op, "kernel"))


class SpMMBufferSize(Form, of=[library.SpMMBufferSizeOp]):
    rule = "_gpu_spmm_buffer_size"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        tokens: Tree,
        a: Token,
        mode_a: Token | None,
        b: Token,
        mode_b: Token | None,
        c: Token,
        attributes: Dictionary,
        sizes: list[Type] | None,
        compute_type: Type,
    ) -> Op:
        token, dependencies = read_tokens(tokens)
        named = {
            "modeA": read_enum(library.TransposeMode, [mode_a]) if mode_a else None,
            "modeB": read_enum(library.TransposeMode, [mode_b]) if mode_b else None,
            "computeType": TypeAttr(compute_type),
            "resultSegmentSizes": i32_array([len(sizes or ()), len(token)]),
        }
        return kind.create(
            r.values(dependencies, ASYNC_TOKEN),
            r.value(a, library.SP_MAT_HANDLE),
            *r.values([b, c], library.DN_TENSOR_HANDLE),
            results=[*(sizes or ()), *token],
            attributes={**named, **(attributes or {})},
        )

    def write(self, p: Printer, op: library.SpMMBufferSizeOp) -> None:
        a, b = (
            p.name(handle) + ("" if mode is library.NON_TRANSPOSE else f"{{ {mode.value}}}")
            for handle, mode in ((op.a, op.mode_a), (op.b, op.mode_b))
        )
        p.write(f" {_tokens(p, op)} {a}, {b}, {p.name(op.c)}")
        p.write(p.attributes(op, *op.declared.inherent))
        p.write(f" : {p.types(op.buffer_sizes)} into {p(op.compute_type)}")
