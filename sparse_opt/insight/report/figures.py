"""Iteration graphs and lattices as SVG."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.insight.explain.document import Figure, Force, Graph, Lattice, LatticePoint, clipped
from sparse_opt.insight.report.markup import Markup, tag

_CHARACTER = 7.9
"""The width of one in the figures' monospaced font."""
_RADIUS, _SPACING, _RISE = 18, 112, 24
_BOX_HEIGHT, _LAYER_HEIGHT, _GAP = 46, 84, 14
_MOST_POINTS = 32


def figure(subject: Figure) -> Markup:
    picture = _graph(subject) if isinstance(subject, Graph) else _lattice(subject)
    return tag("figure", picture, tag("figcaption", subject.caption))


def _svg(width: float, top: float, bottom: float, label: str, parts: Sequence[str]) -> Markup:
    box = f"0 {top:.0f} {width:.0f} {bottom - top:.0f}"
    size = {"width": round(width), "height": round(bottom - top)}
    return tag("svg", *parts, viewBox=box, role="img", aria_label=label, **size)


def _graph(graph: Graph) -> Markup:
    """The loops stand in a row. Arrows to the right arch over it, those to the left under it."""
    centres = {loop: _RADIUS + 4 + number * _SPACING for number, loop in enumerate(graph.loops)}
    arrows: dict[tuple[str, str], list[tuple[Force, str]]] = {}
    for edge in graph.edges:
        arrows.setdefault((edge.outer, edge.inner), []).append((edge.force, edge.operand))
    parts: list[str] = []
    reach = [-_RADIUS - 4.0, _RADIUS + 4.0]
    for (outer, inner), causes in arrows.items():
        start, end = centres[outer], centres[inner]
        direction = 1 if end > start else -1
        height = -direction * (_RADIUS + _RISE * (abs(end - start) / _SPACING * 2 - 1.4))
        force = min((force for force, _ in causes), key=list(Force).index)
        label = clipped(", ".join(dict.fromkeys(name for _, name in causes)), 14)
        parts.append(_arrow(start, end, height, force, label))
        reach.append(height - direction * 22)
    for loop, x in centres.items():
        parts += [tag("circle", cx=x, r=_RADIUS), tag("text", clipped(loop, 4), x=x, y=5)]
    width = max(centres.values()) + _RADIUS + 4
    return _svg(width, min(reach), max(reach), "iteration graph", parts)


def _arrow(start: float, end: float, height: float, force: Force, label: str) -> Markup:
    direction = 1 if end > start else -1
    # The longer an arrow, the nearer to the top of its circles it starts and ends.
    inset = _RADIUS * 0.72 * _SPACING / abs(end - start)
    y = -direction * (_RADIUS**2 - inset**2) ** 0.5
    start, end = start + direction * inset, end - direction * inset
    middle, control = (start + end) / 2, 2 * height - y
    heading = complex(end - middle, y - control)
    heading /= abs(heading)
    tip = complex(end, y)
    head = (tip, tip + heading * (-10 + 4j), tip + heading * (-10 - 4j))
    return tag(
        "g",
        tag("path", d=f"M{start:.1f} {y:.1f} Q{middle:.1f} {control:.1f} {end:.1f} {y:.1f}"),
        tag("polygon", points=" ".join(f"{p.real:.1f},{p.imag:.1f}" for p in head)),
        tag("text", label, x=middle, y=height + (-6 if direction > 0 else 16)),
        class_=force.name.lower(),
    )


class _Box(NamedTuple):
    point: LatticePoint
    centre: float
    top: float

    @property
    def stored(self) -> frozenset[str]:
        return frozenset(self.point.stored)


def _texts(point: LatticePoint) -> tuple[str, str]:
    return clipped(point.label, 32), clipped(point.expression, 32)


def _width(point: LatticePoint) -> float:
    return max(map(len, _texts(point))) * _CHARACTER + 22


def _layers(points: Sequence[LatticePoint]) -> list[list[LatticePoint]]:
    """Each point lies one layer under the lowest that covers it, all of which come before it."""
    depths: dict[frozenset[str], int] = {}
    layers: dict[int, list[LatticePoint]] = {}
    for point in points:
        stored = frozenset(point.stored)
        depths[stored] = max((d + 1 for above, d in depths.items() if stored < above), default=0)
        layers.setdefault(depths[stored], []).append(point)
    return list(layers.values())


def _lattice(lattice: Lattice) -> Markup:
    """A Hasse diagram: a line leads down to what is left when operands run out."""
    if len(lattice.points) > _MOST_POINTS:
        return tag("p", f"{len(lattice.points)} points are too many to draw.", class_="aside")
    layers = _layers(lattice.points)
    widths = [sum(_width(point) + _GAP for point in layer) for layer in layers]
    boxes: list[_Box] = []
    for number, layer in enumerate(layers):
        left = (max(widths) - widths[number] + _GAP) / 2
        for point in layer:
            boxes.append(_Box(point, left + _width(point) / 2, number * _LAYER_HEIGHT))
            left += _width(point) + _GAP
    lines = [
        tag("line", x1=upper.centre, y1=upper.top + _BOX_HEIGHT, x2=lower.centre, y2=lower.top)
        for upper in boxes
        for lower in boxes
        if lower.stored < upper.stored
        if not any(lower.stored < between.stored < upper.stored for between in boxes)
    ]
    bottom = boxes[-1].top + _BOX_HEIGHT + 2
    return _svg(max(widths), -2, bottom, "lattice", [*lines, *map(_box, boxes)])


def _box(box: _Box) -> Markup:
    (label, expression), width = _texts(box.point), _width(box.point)
    return tag(
        "g",
        tag("title", f"{box.point.label} => {box.point.expression}"),
        tag("rect", x=box.centre - width / 2, y=box.top, width=width, height=_BOX_HEIGHT, rx=8),
        tag("text", label, x=box.centre, y=box.top + 19, class_="stored"),
        tag("text", expression, x=box.centre, y=box.top + 37),
    )
