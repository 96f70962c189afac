"""The cf dialect: branches between blocks."""

from sparse_opt.dialects.cf import forms as forms
from sparse_opt.dialects.cf.ops import *

# isort: split
from sparse_opt.dialects.cf.builders import *
