"""The builtin dialect."""

from sparse_opt.dialects.builtin import forms as forms
from sparse_opt.dialects.builtin.ops import *
