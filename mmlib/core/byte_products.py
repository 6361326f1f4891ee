"""Dot products of 8-bit codes, which a processor makes about three times as fast as those of float32.

Products add up in 16-bit sums. Each sum covers at most 64 dimensions, a *part*, and codes are scaled so that no part is
longer than 181. Since 181² < 2¹⁵, no finished sum overflows, although it may wrap around on the way.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

_FEATURES = binding.get_host_cpu_features()
_X86 = {16: "llvm.x86.avx512.pmaddubs.w.512", 8: "llvm.x86.avx2.pmadd.ub.sw"} if _FEATURES.get("avx2") else {}
_WIDTH = 16 if _FEATURES.get("avx512bw") else 8  # queries in a vector register
#: Rows x queries whose sums fill twelve registers. The shape changes speed, never results.
ROWS, LANES = 6, 2 * _WIDTH
_LONGEST, _LARGEST = 177, 63  # a part before rounding adds up to 4, and a code
_OFFSET = 64  # makes the rows' codes unsigned, as the instruction needs


class Coded(NamedTuple):
    """Points as ``units`` times whole numbers. Zero rows pad them to a multiple of ``ROWS`` or ``LANES``."""

    codes: np.ndarray
    units: np.ndarray
    lengths: np.ndarray  #: of each point before rounding
    errors: np.ndarray  #: how far rounding moved it


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _round(points: np.ndarray, groups: int, offset: int, coded: Coded) -> None:
    """Dimension j belongs to the part j // 2 % (2 * groups), which spreads the widest dimensions over all parts."""
    row, squares = np.zeros(coded.codes.shape[1], np.float32), np.empty(4 * groups, np.float32)
    for i in range(len(points)):
        largest = np.float32(0)
        for j in range(points.shape[1]):
            row[j] = points[i, j]
            largest = max(largest, np.abs(points[i, j]))
        squares[:] = 0
        for start in range(0, len(row), len(squares)):
            some = row[start:]
            for j in range(len(squares)):
                squares[j] += some[j] * some[j]
        longest = np.float32(0)
        for j in range(0, len(squares), 2):
            longest = max(longest, squares[j] + squares[j + 1])
        unit = np.float32(max(np.sqrt(longest) / _LONGEST, largest / _LARGEST, 1e-17))
        inverse, codes, norm, error = np.float32(1) / unit, coded.codes[i], np.float32(0), np.float32(0)
        for j in range(len(row)):
            code = np.rint(row[j] * inverse)
            codes[j] = np.int32(code) + offset
            norm += row[j] * row[j]
            error += (row[j] - code * unit) * (row[j] - code * unit)
        coded.units[i], coded.lengths[i], coded.errors[i] = unit, np.sqrt(norm), np.sqrt(error)


def _coded(points: np.ndarray, multiple: int, offset: int) -> Coded:
    """The codes are points x steps x groups x 4."""
    n, groups = len(points) + -len(points) % multiple, -(-points.shape[1] // 128)
    codes = np.zeros((n, -(-points.shape[1] // (4 * groups)), groups, 4), np.int8)
    coded = Coded(codes.reshape(n, -1), *np.zeros((3, n), np.float32))
    _round(points, groups, offset, coded)
    return coded._replace(codes=codes)


def code_rows(points: np.ndarray) -> Coded:
    """The left side of ``multiply``: codes of points x steps x groups, with four bytes in each int32."""
    coded = _coded(points, ROWS, _OFFSET)
    return coded._replace(codes=coded.codes.view(np.int32)[..., 0])


def code_queries(points: np.ndarray) -> Coded:
    """The right side: panels x groups x (1 + steps) x ``LANES``. The first step undoes the rows' offset."""
    coded = _coded(points, LANES, 0)
    sums = coded.codes.reshape(*coded.codes.shape[:3], 2, 2).sum(axis=(1, 4), dtype=np.int32)
    start = (-_OFFSET * sums).astype(np.int16).view(np.int32)[:, None, :, 0]
    steps = np.concatenate([start, coded.codes.view(np.int32)[..., 0]], axis=1)
    return coded._replace(codes=steps.reshape(-1, LANES, *steps.shape[1:]).transpose(0, 3, 2, 1).copy())


@intrinsic
def multiply(_: Any, rows: Any, panel: Any, out: Any) -> Any:
    """Set ``out`` (``ROWS`` x ``LANES``) to the products of the codes of some rows and of one panel.

    Numba does not keep a patch of sums in registers by itself, so this spells it out in LLVM's vectors.
    """

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        left, right, result = (
            context.make_array(kind)(context, build, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        ints, halves, octets = (ir.VectorType(ir.IntType(bits), _WIDTH * 32 // bits) for bits in (32, 16, 8))
        steps, groups = (build.extract_value(left.shape, axis) for axis in (1, 2))
        number, places = steps.type, [(row, half) for row in range(ROWS) for half in range(2)]

        def vector(array: Any, line: Any, half: int) -> Any:
            index = build.add(build.mul(line, number(2)), number(half))
            return build.gep(build.bitcast(array.data, ints.as_pointer()), [index])

        def neighbours_added(wide: Any) -> Any:
            lanes = ir.VectorType(ir.IntType(32), wide.type.count // 2)
            even, odd = (build.shuffle_vector(wide, wide, lanes(list(range(i, wide.type.count, 2)))) for i in (0, 1))
            return build.add(even, odd)

        def products(unsigned: Any, signed: Any) -> Any:
            pair, wide = (
                [build.bitcast(one, octets) for one in (unsigned, signed)],
                ir.VectorType(halves.element, octets.count),
            )
            if not _X86:
                return neighbours_added(build.mul(build.zext(pair[0], wide), build.sext(pair[1], wide)))
            kind = ir.FunctionType(halves, [octets, octets])
            return build.call(cgutils.get_or_insert_function(build.module, kind, _X86[_WIDTH]), pair)

        sums = {place: cgutils.alloca_once(build, halves) for place in places}
        for row, half in places:
            build.store(ints(None), vector(result, number(row), half), align=4)
        with cgutils.for_range(build, groups) as group:
            first = build.mul(group.index, build.add(steps, number(1)))
            for (_row, half), total in sums.items():
                build.store(build.bitcast(build.load(vector(right, first, half), align=4), halves), total)
            with cgutils.for_range(build, steps) as step:
                line = build.add(build.add(first, number(1)), step.index)
                across = [build.load(vector(right, line, half), align=4) for half in range(2)]
                for row in range(ROWS):
                    index = build.add(
                        build.mul(build.add(build.mul(steps, number(row)), step.index), groups), group.index
                    )
                    four = build.insert_element(ints(None), build.load(build.gep(left.data, [index])), ints.element(0))
                    copies = build.shuffle_vector(four, four, ints(None))
                    for half in range(2):
                        total = sums[row, half]
                        build.store(build.add(build.load(total), products(copies, across[half])), total)
            for (row, half), total in sums.items():
                target = vector(result, number(row), half)
                widened = neighbours_added(build.sext(build.load(total), ir.VectorType(ints.element, halves.count)))
                build.store(build.add(build.load(target, align=4), widened), target, align=4)

    return types.void(rows, panel, out), generate
