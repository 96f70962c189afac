"""Writes the LLVM IR that joins a lowered module to Python and to the pool of threads.

Python calls `sparse_opt.entry(arguments, results, threads)`, with two arrays of 64-bit words:

    type        as an argument             as a result
    memref      its address, its sizes     its descriptor
    specifier   its fields                 its fields
    number      its address                itself, in two words
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sparse_opt.dialects import llvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import MemRefType, Type
from sparse_opt.lowering.llvm_ir.constants import symbol, type_text
from sparse_opt.lowering.types import llvm_type
from sparse_opt.runtime.native.protocol import (
    ENTRY,
    GPU_HOST,
    GPU_PREFIX,
    HOST,
    NUMBER_WORDS,
    SHIELD,
    descriptor_words,
)

_DECLARATIONS = f"""
declare i32 @sparse_opt.call(ptr, ptr, ptr, i64)
declare void @sparse_opt.keep(ptr)
declare void @sparse_opt.fork(ptr, ptr, i64)
declare void @sparse_opt.fail(i32) noreturn cold
declare void @{HOST}(ptr, ptr, i64)
declare void @{GPU_HOST}(ptr, ptr, i64)
declare void @{SHIELD}()
"""


class Glue:
    def __init__(self) -> None:
        self._lines = [_DECLARATIONS]

    def __str__(self) -> str:
        return "\n".join(self._lines) + "\n"

    def _declare(self, function: ops.FuncOp) -> None:
        inputs = ", ".join(map(type_text, function.type.inputs))
        self._lines.append(f"declare {type_text(function.type.result)} {_name(function)}({inputs})")

    def _define(self, header: str, *body: str) -> None:
        self._lines += [f"define {header} {{", *(f"  {line}" for line in body), "}"]

    def entry(self, function: ops.FuncOp, inputs: Sequence[Type], results: Sequence[Type]) -> None:
        """`inputs` and `results` are the function's types before it was lowered."""
        self._declare(function)
        returned = type_text(function.type.result)
        keep = "%result = " if results else ""
        # Python sees to it that no buffer that is written overlaps another.
        distinct = [p.replace("ptr ", "ptr noalias ", 1) for p in _parameters(function)]
        self._define(
            f"internal {returned} @sparse_opt.distinct({', '.join(distinct)})",
            f"{keep}call {returned} {_name(function)}({', '.join(_parameters(function))})",
            f"ret {returned} %result" if results else "ret void",
        )
        reader = _ArgumentReader()
        arguments = [argument for type in inputs for argument in reader.read(type)]
        self._define(
            "internal void @sparse_opt.body(ptr %arguments, ptr %results)",
            *reader.lines,
            f"{keep}call {returned} @sparse_opt.distinct({', '.join(arguments)})",
            f"call void @{SHIELD}()",  # An interrupt would lose the blocks that have been kept.
            *_store_results(returned, results),
            "ret void",
        )
        rest = "ptr %arguments, ptr %results, i64 %threads"
        self._define(
            f"i32 @{ENTRY}({rest})",
            f"%status = call i32 @sparse_opt.call(ptr @sparse_opt.body, {rest})",
            "ret i32 %status",
        )

    def fork(self, fork: ops.FuncOp, task: ops.FuncOp) -> None:
        """Defines `fork(count, ...)`, which has the pool run each `task(number, ...)`."""
        self._declare(task)
        types = [type_text(type) for type in fork.type.inputs]
        parameters = _parameters(fork)
        context = f"{{{', '.join(types)}}}"
        field = f"getelementptr {context}, ptr %context, i64 0, i32"
        runner = symbol(f"{fork.sym_name.value}.task")
        passed = range(1, len(types))
        self._define(
            f"internal void {runner}(ptr %context, i64 %p0)",
            *(f"%f{n} = {field} {n}\n  %p{n} = load {types[n]}, ptr %f{n}" for n in passed),
            f"call void {_name(task)}({', '.join(parameters)})",
            "ret void",
        )
        self._define(
            f"void {_name(fork)}({', '.join(parameters)})",
            f"%context = alloca {context}",
            *(f"%f{n} = {field} {n}\n  store {parameters[n]}, ptr %f{n}" for n in passed),
            f"call void @sparse_opt.fork(ptr {runner}, ptr %context, i64 %p0)",
            "ret void",
        )

    def host_function(self, function: ops.FuncOp) -> None:
        """Defines it to call Python with a word for each argument. The first takes the result."""
        name, parameters = function.sym_name.value, _parameters(function)
        label, returned = symbol(f"{name}.name"), type_text(function.type.result)
        words = f"[{len(parameters) + 1} x i64]"
        host = GPU_HOST if name.startswith(GPU_PREFIX) else HOST
        self._lines.append(f'{label} = private constant [{len(name) + 1} x i8] c"{name}\\00"')
        self._define(
            f"{returned} {_name(function)}({', '.join(parameters)}) noinline",
            f"%words = alloca {words}",
            f"store {words} zeroinitializer, ptr %words",
            *(
                f"%w{n} = getelementptr i64, ptr %words, i64 {n}\n  store {parameter}, ptr %w{n}"
                for n, parameter in enumerate(parameters)
            ),
            f"call void @{host}(ptr {label}, ptr %words, i64 {len(parameters)})",
            *([f"%result = load {returned}, ptr %words"] if function.type.results else []),
            f"ret {returned} %result" if function.type.results else "ret void",
        )

    def failure_function(self, function: ops.FuncOp) -> None:
        """Defines it to end the call with its argument as the status."""
        self._define(
            f"void {_name(function)}(i32 %status)",
            "call void @sparse_opt.fail(i32 %status)",
            "unreachable",
        )


def _name(function: ops.FuncOp) -> str:
    return symbol(function.sym_name.value)


def _parameters(function: ops.FuncOp) -> list[str]:
    return [f"{type_text(type)} %p{n}" for n, type in enumerate(function.type.inputs)]


def _specifier_words(type: llvm.StructType) -> int:
    return sum(member.count for member in type.members if isinstance(member, llvm.ArrayType))


class _ArgumentReader:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._word = 0

    def _emit(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def _load(self, type: str, words: int = 1) -> str:
        place = self._emit(f"getelementptr i64, ptr %arguments, i64 {self._word}")
        self._word += words
        return self._emit(f"load {type}, ptr {place}, align 8")

    def read(self, type: Type) -> list[str]:
        """The arguments that stand for one value."""
        text = type_text(llvm_type(type))
        if isinstance(type, llvm.StructType):
            return [f"{text} {self._load(text, _specifier_words(type))}"]
        address = self._load("ptr")
        if not isinstance(type, MemRefType):
            return [f"{text} {self._emit(f'load {text}, ptr {address}')}"]
        sizes = [self._load("i64") for _ in type.shape]
        strides = ["1"] if sizes else []
        for size in reversed(sizes[1:]):
            strides.insert(0, self._emit(f"mul i64 {strides[0]}, {size}"))
        return ["ptr null", f"ptr {address}", *(f"i64 {word}" for word in ("0", *sizes, *strides))]


def _store_results(returned: str, results: Sequence[Type]) -> Iterator[str]:
    word = 0
    for n, type in enumerate(results):
        value = f"%r{n}" if len(results) > 1 else "%result"
        if len(results) > 1:
            yield f"{value} = extractvalue {returned} %result, {n}"
        yield f"%place{n} = getelementptr i64, ptr %results, i64 {word}"
        yield f"store {type_text(llvm_type(type))} {value}, ptr %place{n}, align 8"
        if isinstance(type, MemRefType):
            yield f"call void @sparse_opt.keep(ptr %place{n})"
            word += descriptor_words(type.rank)
        else:
            word += _specifier_words(type) if isinstance(type, llvm.StructType) else NUMBER_WORDS
