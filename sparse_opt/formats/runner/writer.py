"""The file that sparse_tensor.out writes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.formats.runner.spelling import spell_number
from sparse_opt.ir import error


class Writer:
    """Writes the extended FROSTT format, to `write_stdout` if the path is empty."""

    def __init__(self, path: str, write_stdout: Callable[[str], object]) -> None:
        self._path = path
        self._write_stdout = write_stdout
        self._lines = ["# extended FROSTT format"]

    def add_sizes(self, count: int, shape: Sequence[int]) -> None:
        self._lines += f"{len(shape)} {count}", " ".join(map(str, shape))

    def add_entry(self, coordinates: Sequence[int], number: complex) -> None:
        place = "".join(f"{coordinate + 1} " for coordinate in coordinates)
        self._lines.append(place + spell_number(number))

    def close(self) -> None:
        text = "\n".join(self._lines) + "\n"
        if not self._path:
            self._write_stdout(text)
            return
        try:
            with open(self._path, "w", encoding="ascii") as file:
                file.write(text)
        except OSError as problem:
            raise error(f"cannot write '{self._path}': {problem.strerror}") from None
