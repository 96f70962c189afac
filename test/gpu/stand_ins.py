"""What kernels use of CuPy and of PyTorch on a GPU, over the driver, for machines without them.

Each has an allocator that works in the order of a current stream, as the real ones do. The tests
that take them take the real libraries too, wherever those are installed beside a card.
"""

import contextlib
import ctypes
import sys
import types
from typing import NamedTuple

import numpy as np
import scipy.sparse

from sparse_opt.runtime.cuda import streams
from sparse_opt.runtime.cuda.devices import device
from sparse_opt.runtime.cuda.memory import DeviceBuffer
from sparse_opt.runtime.cuda.resources import Resource
from sparse_opt.runtime.cuda.streams import DEFAULT_STREAM

_NON_BLOCKING = 1


def module(name, **members):
    made = types.ModuleType(name)
    vars(made).update(members)
    return made


class OwnStream(Resource, streams.Stream):
    """It does not wait for the default one, which takes its place once it is closed."""

    def __init__(self, card):
        Resource.__init__(self, card)
        driver, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        create = driver.cuStreamCreate, ctypes.byref(handle), _NON_BLOCKING
        undo = (driver.cuStreamSynchronize, handle), (driver.cuStreamDestroy_v2, handle)
        replace = setattr, handle, "value", DEFAULT_STREAM.pointer.value
        self._make("cuStreamCreate", create, *undo, replace)
        streams.Stream.__init__(self, handle.value)
        self.pointer, self.is_lasting = handle, True


class Stream:
    current = None

    def __init__(self, non_blocking=True):
        with device():
            self.own = OwnStream(device())
        self.ptr = self.cuda_stream = self.own.handle

    def __enter__(self):
        self._outer, Stream.current = Stream.current, self
        return self

    def __exit__(self, *_):
        Stream.current = self._outer

    def synchronize(self):
        with device():
            self.own.synchronize()


Stream.current = object.__new__(Stream)
Stream.current.own, Stream.current.ptr, Stream.current.cuda_stream = DEFAULT_STREAM, 0, 0


class Pointer(NamedTuple):
    buffer: DeviceBuffer
    ptr: int
    device_id: int

    def __add__(self, offset):
        return self._replace(ptr=self.ptr + offset)


def allocate(size, card=None):
    with device(card) as chosen:
        buffer = DeviceBuffer(chosen, size, Stream.current.own)
    return Pointer(buffer, buffer.address, chosen.ordinal)


class Array:
    def __init__(self, shape, dtype, memptr, strides):
        self.shape, self.data, self._dtype = tuple(shape), memptr, np.dtype(dtype)
        self.strides = tuple(strides or np.empty(shape, dtype).strides)

    @classmethod
    def of(cls, host, card=None):
        """The copy is queued, and not waited for."""
        host = np.array(host, order="C")
        array = cls(host.shape, host.dtype, allocate(host.nbytes, card), host.strides)
        with array.data.buffer.device:
            Stream.current.own.copy(array.data.ptr, host.ctypes.data, host.nbytes)
        return array

    def _within(self, memory):
        start = self.data.ptr - self.data.buffer.address
        return np.ndarray(self.shape, self._dtype, memory, start, self.strides)

    def get(self):
        buffer = self.data.buffer
        memory = np.empty(buffer.size, np.uint8)
        with buffer.device:
            Stream.current.own.copy(memory.ctypes.data, buffer.address, buffer.size)
            Stream.current.own.synchronize()
        return self._within(memory).copy()

    def _view(self, function):
        whole = self._within(np.empty(self.data.buffer.size, np.uint8))
        part = function(whole)
        start = self.data + (part.ctypes.data - whole.ctypes.data)
        return type(self)(part.shape, part.dtype, start, part.strides)

    def __getitem__(self, key):
        return self._view(lambda whole: whole[key])

    def __len__(self):
        return self.shape[0]

    ndim = property(lambda self: len(self.shape))
    T = property(lambda self: self._view(np.transpose))


class Exported:
    """An array of no known library."""

    def __init__(self, host, **changes):
        self.array = array = Array.of(host)
        self.__cuda_array_interface__ = {
            "version": 3,
            "data": (array.data.ptr, False),
            "shape": array.shape,
            "typestr": array._dtype.str,
            "stream": Stream.current.ptr or 1,
            **changes,
        }


def cupy_modules():
    ndarray = type("ndarray", (Array,), {"__module__": "cupy"})
    ndarray.dtype = property(lambda self: self._dtype)
    spmatrix = type("spmatrix", (), {"__module__": "cupyx.scipy.sparse._base"})

    class Matrix(spmatrix):
        def __init__(self, source, shape=None, copy=False):
            if scipy.sparse.issparse(source):
                shape, is_listed = source.shape, source.format == "coo"
                indices = source.coords if is_listed else (source.indices, source.indptr)
                data, *indices = map(ndarray.of, (source.data, *indices))
                source = (data, indices) if is_listed else (data, *indices)
            self.shape = shape
            if self.format == "coo":
                self.data, (self.row, self.col) = source
            else:
                self.data, self.indices, self.indptr = source

        def get(self):
            if self.format == "coo":
                arrays = self.data.get(), (self.row.get(), self.col.get())
            else:
                arrays = self.data.get(), self.indices.get(), self.indptr.get()
            return getattr(scipy.sparse, f"{self.format}_matrix")(arrays, shape=self.shape)

    kinds = {
        f"{format}_matrix": type(f"{format}_matrix", (Matrix,), {"format": format})
        for format in ("csr", "csc", "coo")
    }
    sparse = module("cupyx.scipy.sparse", spmatrix=spmatrix, **kinds)
    cuda = module(
        "cupy.cuda",
        Stream=Stream,
        Device=device,
        alloc=allocate,
        get_current_stream=lambda device_id=-1: Stream.current,
    )
    cupyx = module("cupyx", scipy=module("cupyx.scipy", sparse=sparse))
    return (
        module("cupy", ndarray=ndarray, asarray=ndarray.of, cuda=cuda),
        cupyx,
        cupyx.scipy,
        sparse,
    )


class Element(NamedTuple):
    name: str

    def __str__(self):
        return f"torch.{self.name}"


class Place(NamedTuple):
    type: str
    index: int


def torch_modules():
    layouts = ("strided", *(f"sparse_{name}" for name in ("csr", "csc", "bsr", "coo")))
    names = ["bool", "uint8", "int32", "int64", "bfloat16", "float32", "float64", "complex128"]
    torch = module("torch", device=Place, **{name: Element(name) for name in names})
    vars(torch).update({layout: object() for layout in layouts})

    class Tensor(Array):
        __module__ = "torch"
        is_cuda, is_nested, requires_grad, _version = True, False, False, 0
        layout = torch.strided
        dtype = property(lambda self: getattr(torch, self._dtype.name))
        device = property(lambda self: Place("cuda", self.data.device_id))
        detach = to_dense = resolve_conj = resolve_neg = lambda self: self
        is_conj = is_neg = is_contiguous = lambda self: False

        def data_ptr(self):
            return self.data.ptr

        def get_device(self):
            return self.data.device_id

        def stride(self):
            return tuple(stride // self._dtype.itemsize for stride in self.strides)

        def untyped_storage(self):
            return self.data

        def set_(self, source, storage_offset, size, stride):
            assert min(stride, default=0) >= 0
            itemsize = self._dtype.itemsize
            strides = [step * itemsize for step in stride]
            self.__init__(size, self._dtype, source + storage_offset * itemsize, strides)
            return self

        def to(self, dtype):
            return Tensor.of(self.get().astype(dtype.name))

        def cpu(self):
            return types.SimpleNamespace(numpy=self.get)

    class Sparse(Tensor):
        def __init__(self, layout, indices, values, shape):
            self.layout, self.shape, self.data = layout, tuple(shape), values.data
            self.crow_indices = self.ccol_indices = self._indices = lambda: indices[0]
            self.col_indices = self.row_indices = lambda: indices[1]
            self.values = self._values = lambda: values

    def empty(size, dtype, device):
        kind = np.dtype(dtype.name)
        return Tensor([size], kind, allocate(size * kind.itemsize, device.index), [kind.itemsize])

    def increment_version(tensor):
        tensor._version += 1

    def sparse_coo_tensor(indices, values, size, *, device, check_invariants, is_coalesced=None):
        return Sparse(torch.sparse_coo, [indices], values, size)

    def sparse_compressed_tensor(first, second, values, size, *, layout, device, check_invariants):
        return Sparse(layout, [first, second], values, size)

    vars(torch).update(
        Tensor=Tensor,
        from_numpy=lambda array: array,
        empty=empty,
        tensor=lambda host, device: Tensor.of(host),
        stack=lambda tensors: Tensor.of([tensor.get() for tensor in tensors]),
        sparse_coo_tensor=sparse_coo_tensor,
        sparse_compressed_tensor=sparse_compressed_tensor,
        is_grad_enabled=lambda: True,
        autograd=module("autograd", graph=module("graph", increment_version=increment_version)),
        cuda=module(
            "torch.cuda",
            Stream=Stream,
            stream=lambda stream: stream,
            current_stream=lambda device=None: Stream.current,
            OutOfMemoryError=MemoryError,
        ),
    )
    return (torch,)


@contextlib.contextmanager
def installed(modules, adapter):
    """Our module for the library is loaded anew, and dropped again."""
    from sparse_opt.runtime.data import foreign  # noqa: PLC0415

    names = [*(each.__name__ for each in modules), f"{foreign.__name__}.{adapter}"]
    hidden = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    sys.modules.update((each.__name__, each) for each in modules)
    try:
        yield modules[0]
    finally:
        for name in names:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)
