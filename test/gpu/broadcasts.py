"""Broadcasts that only some lanes reach. Each makes `%r` from the thread's number, `%t` or `%v`."""

THREADS = 40
FUNCTIONS = """
func.func private @read(%got: i32, %lane: i32, %skips: i1) -> i32 attributes {no_inline} {
  cf.cond_br %skips, ^skip, ^read
^skip:
  return %got : i32
^read:
  %r = gpu.subgroup_broadcast %got, specific_lane %lane : i32
  return %r : i32
}"""
_START = (
    "".join(f"%n{n} = arith.constant {n} : i32\n" for n in range(8))
    + """
  %rest = arith.remui %v, %n4 : i32
  %odd = arith.trunci %v : i32 to i1
  %is2 = arith.cmpi eq, %rest, %n2 : i32
  %is3 = arith.cmpi eq, %rest, %n3 : i32
"""
)


def _case(body, value):
    """`value` takes the number of a thread, and that of the first in its warp."""
    return _START + body + "\n", [value(t, t // 32 * 32) for t in range(THREADS)]


BROADCASTS = {
    "a branch, and after it": _case(
        """%got = scf.if %odd -> i32 {
          %read = gpu.subgroup_broadcast %v, specific_lane %n5 : i32
          scf.yield %read : i32
        } else {
          scf.yield %v : i32
        }
        %all = gpu.subgroup_broadcast %got, specific_lane %n3 : i32
        %r = arith.addi %got, %all : i32""",
        lambda t, first: (first + 5 if t % 2 else t) + first + 5,
    ),
    "another round for each": _case(
        """%r = scf.for %n = %n0 to %n4 step %n1 iter_args(%got = %v) -> i32 : i32 {
          %is_due = arith.cmpi eq, %n, %rest : i32
          %y = scf.if %is_due -> i32 {
            %read = gpu.subgroup_broadcast %v, specific_lane %n : i32
            scf.yield %read : i32
          } else {
            scf.yield %got : i32
          }
          scf.yield %y : i32
        }""",
        lambda t, first: first + t % 4,
    ),
    "a loop of branches that lanes leave": _case(
        """%r = scf.execute_region -> i32 {
          cf.br ^round(%n0, %n0 : i32, i32)
        ^round(%n: i32, %sum: i32):
          %next = arith.addi %n, %n1 : i32
          %is_over = arith.cmpi ugt, %n, %rest : i32
          %skips = arith.cmpi eq, %next, %rest : i32
          cf.cond_br %is_over, ^end, ^stay
        ^stay:
          cf.cond_br %skips, ^round(%next, %sum : i32, i32), ^read
        ^read:
          %read = gpu.subgroup_broadcast %v, first_active_lane : i32
          %more = arith.addi %sum, %read : i32
          cf.br ^round(%next, %more : i32, i32)
        ^end:
          scf.yield %sum : i32
        }""",
        lambda t, first: sum(first + n for n in range(t % 4 + 1) if n + 1 != t % 4),
    ),
    "two ways in": _case(
        """%r = scf.execute_region -> i32 {
          cf.switch %rest : i32, [default: ^other, 1: ^read]
        ^other:
          cf.cond_br %is2, ^read, ^end(%v : i32)
        ^read:
          %read = gpu.subgroup_broadcast %v, specific_lane %n6 : i32
          cf.br ^end(%read : i32)
        ^end(%got: i32):
          scf.yield %got : i32
        }""",
        lambda t, first: first + 6 if t % 4 in (1, 2) else t,
    ),
    "two calls": _case(
        """%r = scf.if %odd -> i32 {
          %got = func.call @read(%v, %n5, %is3) : (i32, i32, i1) -> i32
          scf.yield %got : i32
        } else {
          %got = func.call @read(%v, %n4, %is2) : (i32, i32, i1) -> i32
          scf.yield %got : i32
        }""",
        lambda t, first: t if t % 4 > 1 else first + 4 + t % 2,
    ),
}
