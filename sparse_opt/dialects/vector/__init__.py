"""The vector dialect."""

from sparse_opt.dialects.vector import folders as folders
from sparse_opt.dialects.vector import forms as forms
from sparse_opt.dialects.vector.attributes import *
from sparse_opt.dialects.vector.memory import *
from sparse_opt.dialects.vector.ops import *
from sparse_opt.dialects.vector.reshaping import *
from sparse_opt.dialects.vector.transfers import *

# isort: split
from sparse_opt.dialects.vector.builders import *
