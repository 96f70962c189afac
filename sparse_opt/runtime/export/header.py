"""Writes the C header of an exported kernel."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import llvmlite.binding

from sparse_opt import __version__
from sparse_opt.formats import encoding_of
from sparse_opt.ir import Diagnostic, ShapedType, Type
from sparse_opt.lowering import backend
from sparse_opt.runtime.compiled import Compiled, Options
from sparse_opt.runtime.export.sizes import misfits
from sparse_opt.runtime.export.values import ResultReader, argument_words, element_in_c, members
from sparse_opt.runtime.native.protocol import Status
from sparse_opt.runtime.signature import INDEX_CHECK, Checked, Parameter

_WIDTH = 100

_HEADER = """\
{introduction}

#ifndef SPARSE_OPT_{name}_H
#define SPARSE_OPT_{name}_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {{
#endif

{types}

/* Runs the kernel. Returns NULL, or else a constant message that says what went wrong. A call that
 * fails has no results to free, but may have changed the arrays that it overwrites. Several threads
 * may call it at once. */
{run};

/* Frees what the results own. Calling it again, or after a failed run, does nothing. */
static inline void {name}_free({name}_results *results);

/* The rest joins these functions to the object file. */

int32_t {name}_entry(const int64_t *arguments, int64_t *results, int64_t threads);
void {name}_release(void *block);

{run} {{
  const int64_t arguments[] = {{
{arguments}
  }};
  int64_t words[{words}];
  memset(results, 0, sizeof *results);
{checks}
  switch ({name}_entry(arguments, words, {threads})) {{
{cases}
  }}
{reading}
  return NULL;
}}

static inline void {name}_free({name}_results *results) {{
  for (size_t n = 0; n < sizeof results->blocks / sizeof *results->blocks; n++)
    if (results->blocks[n]) {name}_release(results->blocks[n]);
  memset(results, 0, sizeof *results);
}}

#ifdef __cplusplus
}}
#endif

#endif
"""


def header_text(compiled: Compiled, options: Options, object_file: str) -> str:
    name, signature = options.exported_as, compiled.signature
    arguments = {f"arg{n}": parameter for n, parameter in enumerate(signature.parameters, 1)}
    results = {f"result{n}": type for n, type in enumerate(signature.results, 1)}
    reader = ResultReader()
    for result, type in results.items():
        reader.read(type, result)
    types = [
        _argument_struct(f"{name}_{argument}", parameter, compiled.written.get(number, ()))
        for number, (argument, parameter) in enumerate(arguments.items())
        if isinstance(parameter.type, ShapedType)
    ]
    words = (argument_words(parameter.type, each) for each, parameter in arguments.items())
    checks = misfits(signature, [*arguments])
    return _HEADER.format(
        name=name,
        introduction=_introduction(signature.name, options, object_file),
        types="\n\n".join([*types, _results_struct(name, results, reader.blocks)]),
        run=_run_declaration(name, arguments),
        arguments=_indented([f"{word}," for each in words for word in each] or ["0"], 4),
        words=reader.words or 1,
        checks=_indented(f"if ({test})\n  return {_string(text)};" for test, text in checks),
        threads=options.threads,
        cases=_indented(_cases(compiled.failures)),
        reading=_indented(reader.statements),
    )


def _introduction(function: str, options: Options, object_file: str) -> str:
    triple, (processor, _) = llvmlite.binding.get_process_triple(), backend.processor()
    name, threads = options.exported_as, options.threads
    return _comment(
        f"@{function}, compiled by sparse-opt {__version__} for {triple}. It needs a processor with"
        f" the features of the {processor} that compiled it, and runs on"
        f" {f'up to {threads} threads' if threads > 1 else 'the thread that calls it'}.",
        f"Fill in a struct for each tensor, call {name}_run, use the results, and hand them to"
        f" {name}_free. Link with {object_file}, -lm and -pthread.",
        "A 16-bit float is passed as its bits. MLIR's integers have no sign, so a cast passes"
        " unsigned ones.",
    )


def _argument_struct(name: str, parameter: Parameter, written: tuple[int, ...]) -> str:
    type = parameter.type
    assert isinstance(type, ShapedType)
    notes = [f"{parameter.label[0].upper()}{parameter.label[1:]}: {type}"]
    if encoding_of(type):
        notes.append(
            "Its entries must have the order and the uniqueness that its levels declare. "
            + (
                "The call trusts its arrays to be well formed."
                if parameter.checked is Checked.BEFORE_THE_CALL
                else "The call checks all that it relies on."
            )
        )
    if written:
        notes.append("The call overwrites what is not const, which must overlap no other argument.")
    return f"{_comment(*notes)}\ntypedef struct {{\n{_indented(members(type, written))}\n}} {name};"


def _results_struct(name: str, results: dict[str, Type], blocks: int) -> str:
    lines = []
    for result, type in results.items():
        lines.append(_comment(str(type)))
        if isinstance(type, ShapedType):
            lines.append(f"struct {{\n{_indented(members(type))}\n}} {result};")
        else:
            lines.append(f"{element_in_c(type)} {result};")
    lines.append(f"void *blocks[{blocks or 1}]; /* For {name}_free. */")
    note = _comment(
        "An array of a result may be that of an argument, of another result, or a constant. So read"
        " it while the arguments last, and free it only by way of this struct."
    )
    return f"{note}\ntypedef struct {{\n{_indented(lines)}\n}} {name}_results;"


def _run_declaration(name: str, arguments: dict[str, Parameter]) -> str:
    parameters = [
        f"const {name}_{argument} *{argument},"
        if isinstance(type, ShapedType)
        else f"{element_in_c(type)} {argument}, {_comment(f'{label}: {type}')}"
        for argument, (label, type, _) in arguments.items()
    ]
    listed = _indented([*parameters, f"{name}_results *results"], 4)
    return f"static inline const char *{name}_run(\n{listed})"


def _cases(failures: Sequence[Diagnostic]) -> Iterator[str]:
    yield f"case {Status.DONE}: break;"
    yield f'case {Status.OUT_OF_MEMORY}: return "out of memory";'
    labels = defaultdict[str, list[str]](list)
    for status, failure in enumerate(failures, 1):
        if failure.location is INDEX_CHECK:
            message = "the indices of an argument are out of range, out of order or repeated"
        else:
            message = str(failure).partition("\n")[0]
        labels[message].append(f"case {status}:")
    for message, cases in labels.items():
        yield f"{' '.join(cases)}\n  return {_string(message)};"
    yield 'default: return "the program aborted";'


def _indented(lines: Iterable[str], depth: int = 2) -> str:
    return textwrap.indent("\n".join(lines), " " * depth)


def _comment(*paragraphs: str) -> str:
    """No name in the program can end it early."""
    safe = (text.replace("*/", "* /").replace("/*", "/ *") for text in paragraphs)
    text = "\n\n".join(textwrap.fill(each, _WIDTH - 8, break_on_hyphens=False) for each in safe)
    lines = (f" * {line}".rstrip() for line in text.split("\n"))
    return "/" + "\n".join(lines)[1:] + " */"


def _string(text: str) -> str:
    """Two question marks could start a trigraph."""
    spelled = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return '"' + "".join(spelled).replace("??", "?\\?") + '"'
