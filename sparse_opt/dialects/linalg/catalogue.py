"""The named structured ops, a row each. The registry loads it when one is first mentioned.

A row is `loops: subscripts of each input -> subscripts of the output`, a letter for each loop.
Loops that the output lacks are reductions. An input with no letters is a scalar: the zero point
of a quantized op. D, H and W run over the output, and d, h and w over a window; in the first
input, H stands for `H * stride + h * dilation`.
"""

from __future__ import annotations

import types

from sparse_opt.dialects.linalg import families
from sparse_opt.dialects.linalg.attributes import UNARY_FUNCTIONS
from sparse_opt.dialects.linalg.named import NamedOp

_FUNCTIONS = {
    **{name: name for name in UNARY_FUNCTIONS},
    **{name: name for name in ("add", "sub", "mul", "div", "div_unsigned", "powf", "select")},
    "max": "max_signed",
    "min": "min_signed",
}

_MATRIX_PRODUCTS = {
    "matmul": "mnk: mk, kn -> mn",
    "batch_matmul": "bmnk: bmk, bkn -> bmn",
    "batch_reduce_matmul": "bmnk: bmk, bkn -> mn",
}

_PRODUCTS = {
    "dot": "k: k, k ->",
    "matvec": "mk: mk, k -> m",
    "vecmat": "nk: k, kn -> n",
    "batch_matvec": "bmk: bmk, bk -> bm",
    "batch_vecmat": "bnk: bk, bkn -> bn",
    "mmt4d": "mnkxyz: mkxz, nkyz -> mnxy",
    "batch_mmt4d": "bmnkxyz: bmkxz, bnkyz -> bmnxy",
    "quantized_matmul": "mnk: mk, kn, , -> mn",
    "quantized_batch_matmul": "bmnk: bmk, bkn, , -> bmn",
    "conv_1d": "Ww: W, w -> W",
    "conv_2d": "HWhw: HW, hw -> HW",
    "conv_3d": "DHWdhw: DHW, dhw -> DHW",
}

_CONVOLUTIONS = {
    "conv_1d_nwc_wcf": "nWfwc: nWc, wcf -> nWf",
    "conv_1d_ncw_fcw": "nfWcw: ncW, fcw -> nfW",
    "conv_2d_nhwc_hwcf": "nHWfhwc: nHWc, hwcf -> nHWf",
    "conv_2d_nhwc_hwcf_q": "nHWfhwc: nHWc, hwcf, , -> nHWf",
    "conv_2d_nhwc_fhwc": "nHWfhwc: nHWc, fhwc -> nHWf",
    "conv_2d_nhwc_fhwc_q": "nHWfhwc: nHWc, fhwc, , -> nHWf",
    "conv_2d_nchw_fchw": "nfHWchw: ncHW, fchw -> nfHW",
    "conv_2d_nchw_fchw_q": "nfHWchw: ncHW, fchw, , -> nfHW",
    "conv_2d_ngchw_fgchw": "ngfHWchw: ngcHW, fgchw -> ngfHW",
    "conv_2d_ngchw_gfchw": "ngfHWchw: ngcHW, gfchw -> ngfHW",
    "conv_2d_ngchw_gfchw_q": "ngfHWchw: ngcHW, gfchw, , -> ngfHW",
    "conv_2d_nhwgc_gfhwc": "nHWgfhwc: nHWgc, gfhwc -> nHWgf",
    "conv_2d_nhwgc_gfhwc_q": "nHWgfhwc: nHWgc, gfhwc, , -> nHWgf",
    "conv_3d_ndhwc_dhwcf": "nDHWfdhwc: nDHWc, dhwcf -> nDHWf",
    "conv_3d_ndhwc_dhwcf_q": "nDHWfdhwc: nDHWc, dhwcf, , -> nDHWf",
    "conv_3d_ncdhw_fcdhw": "nfDHWcdhw: ncDHW, fcdhw -> nfDHW",
    "depthwise_conv_1d_nwc_wc": "nWcw: nWc, wc -> nWc",
    "depthwise_conv_1d_ncw_cw": "nWcw: ncW, cw -> ncW",
    "depthwise_conv_1d_nwc_wcm": "nWcmw: nWc, wcm -> nWcm",
    "depthwise_conv_2d_nhwc_hwc": "nHWchw: nHWc, hwc -> nHWc",
    "depthwise_conv_2d_nhwc_hwc_q": "nHWchw: nHWc, hwc, , -> nHWc",
    "depthwise_conv_2d_nchw_chw": "nHWchw: ncHW, chw -> ncHW",
    "depthwise_conv_2d_nhwc_hwcm": "nHWcmhw: nHWc, hwcm -> nHWcm",
    "depthwise_conv_2d_nhwc_hwcm_q": "nHWcmhw: nHWc, hwcm, , -> nHWcm",
    "depthwise_conv_3d_ndhwc_dhwc": "nDHWdhwc: nDHWc, dhwc -> nDHWc",
    "depthwise_conv_3d_ncdhw_cdhw": "nDHWdhwc: ncDHW, cdhw -> ncDHW",
    "depthwise_conv_3d_ndhwc_dhwcm": "nDHWmdhwc: nDHWc, dhwcm -> nDHWcm",
}

_POOLING_FUNCTIONS = {"sum": "add", "max": "max_signed", "min": "min_signed"}
_POOLINGS = {
    "nwc": ("nWcw: nWc, w -> nWc", "sum max min max_unsigned min_unsigned"),
    "ncw": ("ncWw: ncW, w -> ncW", "sum max"),
    "nhwc": ("nHWchw: nHWc, hw -> nHWc", "sum max min max_unsigned min_unsigned"),
    "nchw": ("ncHWhw: ncHW, hw -> ncHW", "sum max"),
    "ndhwc": ("nDHWcdhw: nDHWc, dhw -> nDHWc", "sum max min"),
}


def _define(name: str, family: type[NamedOp], row: str = "", **members: object) -> None:
    if row:
        loops, _, operands = row.partition(":")
        subscripts = operands.replace("->", ",").replace(" ", "").split(",")
        members.update(loops=loops, subscripts=tuple(subscripts))
    class_name = f"{name.title().replace('_', '')}Op"
    types.new_class(
        class_name, (family,), {"name": f"linalg.{name}"}, lambda ns: ns.update(members)
    )


def _define_all() -> None:
    for name, function in _FUNCTIONS.items():
        _define(name, families.FunctionOp, function=function)
    for family, rows in (
        (families.MatrixProductOp, _MATRIX_PRODUCTS),
        (families.ProductOp, _PRODUCTS),
        (families.ConvolutionOp, _CONVOLUTIONS),
    ):
        for name, row in rows.items():
            _define(name, family, row)
    for layout, (row, kinds) in _POOLINGS.items():
        for kind in kinds.split():
            function = _POOLING_FUNCTIONS.get(kind, kind)
            _define(f"pooling_{layout}_{kind}", families.PoolingOp, row, function=function)


_define_all()
