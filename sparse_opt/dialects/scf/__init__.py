"""The scf dialect: structured loops and branches."""

from sparse_opt.dialects.scf import forms as forms
from sparse_opt.dialects.scf.ops import *

# isort: split
from sparse_opt.dialects.scf.builders import *
