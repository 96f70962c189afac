"""The affine dialect."""

from sparse_opt.dialects.affine import forms as forms
from sparse_opt.dialects.affine.control_ops import *
from sparse_opt.dialects.affine.index_ops import *
from sparse_opt.dialects.affine.maps import *
from sparse_opt.dialects.affine.ops import *

# isort: split
from sparse_opt.dialects.affine.builders import *
