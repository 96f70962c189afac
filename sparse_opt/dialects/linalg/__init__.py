"""The linalg dialect."""

from sparse_opt.dialects.linalg import forms as forms
from sparse_opt.dialects.linalg.attributes import *
from sparse_opt.dialects.linalg.generic_op import *
from sparse_opt.dialects.linalg.named import *
from sparse_opt.dialects.linalg.primitives import *
from sparse_opt.dialects.linalg.structured import *

# isort: split
from sparse_opt.dialects.linalg.builders import *
