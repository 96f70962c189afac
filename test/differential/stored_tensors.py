"""Programs that fill a sparse tensor and print its arrays, and a reader for what they print."""

import itertools
from typing import NamedTuple

from support import mlir_opt, mlir_runner, sparse_opt

TO_BUFFERS = ["--sparse-tensor-codegen", "--sparse-buffer-rewrite"]
# LLVM's pipeline finds nothing sparse any more, and does the rest.
TO_LLVM = "--sparsifier=enable-runtime-library=false"


def run(program, *flags, **environment):
    """Runs `@main` with our storage. Fresh memory holds garbage, so that reading it shows."""
    flags = flags or TO_BUFFERS
    buffers = sparse_opt(*flags, "--sparse-storage-specifier-to-llvm", stdin=program).checked()
    lowered = mlir_opt(TO_LLVM, stdin=buffers).checked()
    return mlir_runner(lowered, MALLOC_PERTURB_="165", **environment)


def numbers(program, *flags, **environment):
    return [int(float(word)) for word in run(program, *flags, **environment).checked().split()]


def main(*lines):
    return "func.func @main() {\n" + "\n".join(lines) + "\nreturn\n}\n"


class Format(NamedTuple):
    levels: tuple[str, ...]
    shape: tuple[int, ...]
    width: int = 0
    dynamic: bool = False

    @property
    def type(self):
        dims = ", ".join(f"d{n}" for n in range(len(self.levels)))
        levels = ", ".join(f"d{n} : {level}" for n, level in enumerate(self.levels))
        widths = f"posWidth = {self.width}, crdWidth = {self.width}"
        encoding = f"#sparse_tensor.encoding<{{ map = ({dims}) -> ({levels}), {widths} }}>"
        return f"tensor<{self._spelled(self.shape)}i32, {encoding}>"

    def _spelled(self, sizes):
        return "".join("?x" if self.dynamic else f"{size}x" for size in sizes)

    @property
    def batch_shape(self):
        return self.shape[: self.levels.count("batch")]

    def arrays(self):
        """The op, level and type of each array."""
        rows = self._spelled(self.batch_shape)
        number = f"i{self.width}" if self.width else "index"
        interleaved = False
        for level, (kind, after) in enumerate(itertools.pairwise([*self.levels, ""])):
            interleaved |= after.startswith("singleton") and "soa" not in after
            strides = ", ".join("?" * (len(self.batch_shape) + 1))
            layout = f", strided<[{strides}], offset: ?>" if interleaved else ""
            if "compressed" in kind:
                yield "positions", level, f"{rows}?x{number}"
            if kind not in ("dense", "batch"):
                yield "coordinates", level, f"{rows}?x{number}{layout}"
        yield "values", None, f"{rows}?xi32"

    def printing(self, tensor):
        """For each array and batch, prints the length and then the elements."""
        lines, rank = [], len(self.batch_shape)
        for n, (op, level, type) in enumerate(self.arrays()):
            name = f"{tensor}_{n}"
            attribute = "" if level is None else f"{{level = {level} : index}}"
            element = type.split(",")[0].rpartition("?x")[2]
            lines += [
                f"{name} = sparse_tensor.{op} {tensor} {attribute} : {self.type} to memref<{type}>",
                f"{name}_d = arith.constant {rank} : index",
                f"{name}_0 = arith.constant 0 : index",
                f"{name}_1 = arith.constant 1 : index",
                f"{name}_n = memref.dim {name}, {name}_d : memref<{type}>",
            ]
            for dim, size in enumerate(self.batch_shape):
                lines.append(f"%n{dim}_{name[1:]} = arith.constant {size} : index")
                lines.append(f"scf.for %b{dim} = {name}_0 to %n{dim}_{name[1:]} step {name}_1 {{")
            at = "".join(f"%b{dim}, " for dim in range(rank))
            lines += [
                f"vector.print {name}_n : index",
                f"scf.for %at = {name}_0 to {name}_n step {name}_1 {{",
                f"%element = memref.load {name}[{at}%at] : memref<{type}>",
                f"vector.print %element : {element}",
                "}" * (rank + 1),
            ]
        return "\n".join(lines)

    def filling(self, name, entries):
        """A function that inserts `entries`, a dictionary, and prints the arrays."""
        sizes = ", ".join(f"%size{n}" for n in range(len(self.shape))) if self.dynamic else ""
        rank, count = len(self.shape), len(entries)
        table = [[*at, value] for at, value in entries.items()] or [[0] * (rank + 1)]
        table_type = f"tensor<{len(table)}x{rank + 1}xindex>"
        lines = [f"%size{n} = arith.constant {size} : index" for n, size in enumerate(self.shape)]
        lines += [f"%c{n} = arith.constant {n} : index" for n in range(rank + 1)]
        lines += [
            f"%count = arith.constant {count} : index",
            f"%table = arith.constant dense<{table}> : {table_type}",
            f"%empty = bufferization.alloc_tensor({sizes}) size_hint=%c0 : {self.type}",
            f"%full = scf.for %e = %c0 to %count step %c1 iter_args(%t = %empty) -> {self.type} {{",
            *(f"%x{n} = tensor.extract %table[%e, %c{n}] : {table_type}" for n in range(rank + 1)),
            f"%v = arith.index_cast %x{rank} : index to i32",
            f"%u = tensor.insert %v into %t[{', '.join(f'%x{n}' for n in range(rank))}]"
            f" : {self.type}",
            f"scf.yield %u : {self.type} }}",
            f"%done = sparse_tensor.load %full hasInserts : {self.type}",
            self.printing("%done"),
            f"bufferization.dealloc_tensor %done : {self.type}",
        ]
        return f"func.func @{name}() {{\n" + "\n".join(lines) + "\nreturn\n}\n"

    def read(self, printed):
        """Takes what `printing` printed from an iterator, and gives the nonzeros in their order."""
        batches = list(itertools.product(*map(range, self.batch_shape)))
        arrays = {}
        for op, level, _ in self.arrays():
            modulus = 1 << (self.width if self.width and op != "values" else 64)
            for batch in batches:
                row = [next(printed) % modulus for _ in range(next(printed))]
                arrays[batch, op, level] = row
        found = []
        for batch in batches:
            nodes = [(batch, 0)]
            for level in range(len(batch), len(self.levels)):
                stored = [arrays.get((batch, op, level)) for op in ("positions", "coordinates")]
                nodes = [
                    ((*at, coordinate), position)
                    for at, parent in nodes
                    for coordinate, position in self._children(level, parent, *stored)
                ]
            values = arrays[batch, "values", None]
            assert batch or len(values) == len(nodes)
            found += [(at, values[position]) for at, position in nodes if values[position]]
        return found

    def _children(self, level, parent, positions, coordinates):
        kind, size = self.levels[level], self.shape[level]
        if kind == "dense":
            return [(n, parent * size + n) for n in range(size)]
        if kind.startswith("singleton"):
            span = [parent]
        elif kind.startswith("structured"):
            span = range(2 * parent, 2 * parent + 2)
        else:
            first = 2 * parent if kind.startswith("loose") else parent
            assert positions[first] <= positions[first + 1]
            span = range(positions[first], positions[first + 1])
        stored = [coordinates[position] for position in span]
        assert stored == sorted(stored if "nonunique" in kind else set(stored))
        return zip(stored, span, strict=True)
