"""A click command that reads flags as LLVM's tools do, and reports errors as diagnostics."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import click

from sparse_opt.ir import UNKNOWN, SparseOptError, error, suggest
from sparse_opt.ir.foreign import about_pass
from sparse_opt.ir.locations import Source, SourcePosition
from sparse_opt.passes import InternalError
from sparse_opt.passes.manager import describe_crash
from sparse_opt.passes.options import read_boolean, read_choice

TRACEBACK_VARIABLE = "SPARSE_OPT_TRACEBACK"


class BareOption(click.Option):
    """An option whose value is either attached with `=` or left out, and then is `implied`."""

    def __init__(self, *args: Any, implied: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.implied = implied

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return self.opts[0] + (f"[={self.metavar}]" if self.metavar else ""), self.help or ""


def switch(*names: str, help: str, default: bool = False, **settings: Any) -> BareOption:
    """`--flag`, `--flag=true` or `--flag=false`."""
    return BareOption(
        names, implied="true", type=_Boolean(), default=default, help=help, **settings
    )


class _Boolean(click.types.BoolParamType):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> bool:
        try:
            return value if isinstance(value, bool) else read_boolean(value)
        except ValueError as problem:
            self.fail(str(problem), param, ctx)


class OneOf(click.types.StringParamType):
    """Unlike `click.Choice`, it suggests what a mistyped value meant."""

    def __init__(self, *choices: str) -> None:
        self.choices = choices

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return read_choice(value, self.choices)
        except ValueError as problem:
            self.fail(str(problem), param, ctx)


class Flag(NamedTuple):
    """An argument that starts with a dash."""

    name: str
    value: str | None
    argument: str

    @classmethod
    def read(cls, argument: str) -> Flag:
        name, equals, value = argument.removeprefix("-").removeprefix("-").partition("=")
        return cls(name, value if equals else None, argument)


class CommandLine:
    """The arguments as a text that errors can point into."""

    def __init__(self, program: str, arguments: Sequence[str]) -> None:
        self.words = [program, *arguments]
        self.other_flags: list[Flag] = []
        """The flags that are no option of the command, in order."""

    def __str__(self) -> str:
        return shlex.join(self.words)

    def place_of(self, word: str) -> SourcePosition:
        """The first argument that is `word`, or else the first that contains it."""
        numbered = list(enumerate(self.words))[1:]
        exact = [index for index, argument in numbered if argument == word]
        partial = [index for index, argument in numbered if word in argument]
        before = self.words[: (*exact, *partial, 0)[0]]
        source = Source("<command line>", str(self).replace("\n", " "))
        return SourcePosition(source, len(shlex.join(before)) + bool(before))

    def error(self, message: str, word: str) -> SparseOptError:
        return error(message, self.place_of(word))

    @contextmanager
    def blaming(self, word: str) -> Iterator[None]:
        """Points errors that have no place of their own at an argument."""
        try:
            yield
        except SparseOptError as problem:
            if problem.diagnostics[0].location is not UNKNOWN:
                raise
            raise self.error(problem.diagnostics[0].message, word) from problem


class Command(click.Command):
    """Takes each flag with one dash or two, anywhere on the line.

    The callback gets the `CommandLine` and the options' values, and returns the exit status.
    With `keeps_other_flags`, unknown flags are left to it, in order: click would lose that.
    Such a command also takes `@file` for the arguments in a file.
    """

    def __init__(self, name: str, *, keeps_other_flags: bool = False, **settings: Any) -> None:
        super().__init__(name, add_help_option=False, **settings)
        self.program = name
        self.keeps_other_flags = keeps_other_flags
        self.options = {
            spelling.lstrip("-"): (spelling, parameter)
            for parameter in self.params
            if isinstance(parameter, click.Option)
            for spelling in parameter.opts
        }

    def run(self, arguments: Sequence[str]) -> int:
        line = CommandLine(self.program, arguments)
        try:
            assert self.callback is not None
            if self.keeps_other_flags and any(word.startswith("@") for word in arguments):
                from sparse_opt.cli.response_files import expand  # noqa: PLC0415 - rarely needed

                with line.blaming("@"):
                    line = CommandLine(self.program, expand(arguments))
            status: int = self.callback(line, **self._parse(line))
        except BrokenPipeError:
            raise
        except Exception as failure:
            report_failure(as_error(failure), line)
            return 1
        return status

    def help_text(self) -> str:
        return self.get_help(click.Context(self, info_name=self.name, max_content_width=100))

    def _parse(self, line: CommandLine) -> dict[str, Any]:
        try:
            return self.make_context(self.name, self._normalize(line)).params
        except click.BadParameter as problem:
            flag = problem.param.opts[0] if problem.param else ""
            is_ours = problem.param and isinstance(problem.param.type, _Boolean | OneOf)
            message = f"{flag} {problem.message}" if is_ours else problem.format_message()
            raise line.error(message, flag.lstrip("-")) from None
        except click.UsageError as problem:
            raise line.error(problem.format_message(), line.words[-1]) from None

    def _normalize(self, line: CommandLine) -> list[str]:
        """The arguments as click likes them."""
        options: list[str] = []
        positional: list[str] = []
        arguments = iter(line.words[1:])
        for argument in arguments:
            flag = Flag.read(argument)
            if argument == "--":
                positional += arguments
            elif argument == "-" or not argument.startswith("-"):
                positional.append(argument)
            elif flag.name in self.options:
                options += self._with_value(flag, arguments, line)
            elif self.keeps_other_flags:
                line.other_flags.append(flag)
            else:
                raise self.unknown_flag(flag, line)
        slots = sum(isinstance(parameter, click.Argument) for parameter in self.params)
        if len(positional) > slots:
            extra = positional[slots]
            hint = "; a pass and its options are one argument, as in --pass='a=1 b=2'"
            message = f"{self.name} reads one file, so '{extra}' is one too many"
            raise line.error(message + (hint if line.other_flags else ""), extra)
        return [*options, "--", *positional]

    def _with_value(self, flag: Flag, following: Iterator[str], line: CommandLine) -> list[str]:
        spelling, option = self.options[flag.name]
        if option.is_flag:
            return [spelling if flag.value is None else f"{spelling}={flag.value}"]
        if isinstance(option, BareOption):
            return [spelling, flag.value or option.implied]
        value = next(following, None) if flag.value is None else flag.value
        if value is None:
            raise line.error(f"{spelling} needs a value: {option.metavar}", flag.argument)
        return [spelling, value]

    def unknown_flag(
        self, flag: Flag, line: CommandLine, passes: Sequence[str] = ()
    ) -> SparseOptError:
        known = [f"--{name}" for name in (*self.options, *passes)]
        hint = about_pass(flag.name) or suggest(f"--{flag.name}", known)
        if "bytecode" in flag.name:
            hint = f": {self.name} writes only text; pipe that into mlir-opt --emit-bytecode"
        hint = hint or "; --help lists those that exist"
        kind = "pass or option" if passes else "option"
        return line.error(f"there is no {kind} '--{flag.name}'{hint}", flag.argument)


def as_error(failure: Exception) -> SparseOptError:
    if isinstance(failure, SparseOptError):
        return failure
    if isinstance(failure, MemoryError):
        return error(f"out of memory: {failure}" if str(failure) else "out of memory")
    internal = InternalError(*error(f"internal failure: {describe_crash(failure)}").diagnostics)
    internal.__cause__ = failure
    return internal


def report_failure(failure: SparseOptError, line: CommandLine) -> None:
    if os.environ.get(TRACEBACK_VARIABLE):
        import traceback  # noqa: PLC0415 - only debugging needs it

        traceback.print_exception(failure)
    print(failure, file=sys.stderr)
    if isinstance(failure, InternalError):
        print(f"note: to reproduce it, run: {line}", file=sys.stderr)
        print(f"note: set {TRACEBACK_VARIABLE}=1 to see where in Python it arose", file=sys.stderr)
