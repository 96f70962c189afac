"""The ml_program dialect: the globals and functions of exported models."""

from sparse_opt.dialects.ml_program.functions import *
from sparse_opt.dialects.ml_program.globals import *
