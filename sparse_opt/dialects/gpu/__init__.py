"""The gpu dialect: kernels, their launches, device memory, and calls of a sparse library."""

from sparse_opt.dialects.gpu import forms as forms
from sparse_opt.dialects.gpu.asynchronous import *
from sparse_opt.dialects.gpu.attributes import *
from sparse_opt.dialects.gpu.binaries import *
from sparse_opt.dialects.gpu.collectives import *
from sparse_opt.dialects.gpu.indices import *
from sparse_opt.dialects.gpu.kernels import *
from sparse_opt.dialects.gpu.launches import *
from sparse_opt.dialects.gpu.memory import *
from sparse_opt.dialects.gpu.sparse_library import *

# isort: split
from sparse_opt.dialects.gpu.builders import *
