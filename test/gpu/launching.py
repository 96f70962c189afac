"""Runs a few lines of device code on NumPy arrays."""

from string import Template

import ml_dtypes
import numpy as np

import sparse_opt

DTYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}
_NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}


def memref_type(array):
    return f"memref<{''.join(f'{size}x' for size in array.shape)}{_NAMES[array.dtype]}>"


def run(body, *, definitions="", attributes="", **arrays):
    """Host code, in which each array is `%name`, of type `$name`. It works on them in place."""
    types = {name: memref_type(array) for name, array in arrays.items()}
    parameters = ", ".join(f"%{name}: {type}" for name, type in types.items())
    listed = ", ".join(types.values())
    text = f"""
    module attributes {{{attributes}}} {{
      {definitions}
      func.func @main({parameters}) -> ({listed}) {{
        {body}
        return {", ".join(f"%{name}" for name in types)} : {listed}
      }}
    }}"""
    results = sparse_opt.compile(Template(text).substitute(types), threads=1)(*arrays.values())
    for array, result in zip(
        arrays.values(), results if len(arrays) > 1 else [results], strict=True
    ):
        array[...] = result


def launch(
    body, *, block, grid=1, clauses="", is_block_known=True, host="", definitions="", **arrays
):
    """The same for device code, in which `%i` numbers the threads of the grid.

    It can use the indices `%at0` to `%at5`, and what `host` defines, where `%x` is `%host_x`.
    """
    sizes = [*np.atleast_1d(grid), 1, 1][:3] + [*np.atleast_1d(block), 1, 1][:3]
    arrays["sizes"] = np.array(sizes, np.int64)
    lines = []
    for n, size in enumerate(sizes):
        lines += [
            f"%at{n} = arith.constant {n} : index",
            f"%word{n} = memref.load %host_sizes[%at{n}] : $host_sizes",
            f"%size{n} = arith.constant {size} : index"
            if is_block_known
            else f"%size{n} = arith.index_cast %word{n} : i64 to index",
        ]
    for name in arrays:
        lines.append(f"%{name} = gpu.alloc () : $host_{name}")
        lines.append(f"gpu.memcpy %{name}, %host_{name} : $host_{name}, $host_{name}")
    lines.append(f"""
      {host}
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %size0, %gy = %size1, %gz = %size2)
          threads(%tx, %ty, %tz) in (%sx = %size3, %sy = %size4, %sz = %size5) {clauses} {{
        {_numbering(["tx", "ty", "tz", "bx", "by", "bz"], ["sx", "sy", "sz", "gx", "gy"])}
        {Template(body).substitute({name: f"$host_{name}" for name in arrays})}
        gpu.terminator
      }}""")
    for name in arrays:
        lines.append(f"gpu.memcpy %host_{name}, %{name} : $host_{name}, $host_{name}")
        lines.append(f"gpu.dealloc %{name} : $host_{name}")
    hosts = {f"host_{name}": array for name, array in arrays.items()}
    run("\n".join(lines), definitions=definitions, **hosts)


def _numbering(ids, sizes):
    lines, total = [], ids[-1]
    for id, size in zip(ids[-2::-1], sizes[::-1], strict=True):
        name = "i" if id == ids[0] else f"from_{id}"
        lines.append(f"%before_{id} = arith.muli %{total}, %{size} : index")
        lines.append(f"%{name} = arith.addi %before_{id}, %{id} : index")
        total = name
    return "\n".join(lines)


def rows(steps, type="$out", buffer="%out"):
    """Stores `%r{n}`, which the nth step makes, at `[n, %i]`. A `#` in a step stands for n."""
    return "\n".join(
        f"""{step.replace("#", str(n))}
        %row{n} = arith.constant {n} : index
        memref.store %r{n}, {buffer}[%row{n}, %i] : {type}"""
        for n, step in enumerate(steps)
    )
