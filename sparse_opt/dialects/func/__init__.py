"""The func dialect."""

from sparse_opt.dialects.func import forms as forms
from sparse_opt.dialects.func.ops import *

# isort: split
from sparse_opt.dialects.func.builders import *
