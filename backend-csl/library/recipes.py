"""Computes a kernel's scalars from the variables of the user's function, as kernel.json says."""
import operator
from typing import Any, Callable, Dict, List, Tuple

import numpy as np


def divide(left: int, right: int) -> int:
    """As in C. A division by zero is one that the source would not have reached."""
    return right and abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def remainder(left: int, right: int) -> int:
    return left - divide(left, right) * right


OPERATIONS: Dict[str, Callable[..., Any]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "sdiv": divide,
    "srem": remainder, "and": operator.and_, "or": operator.or_, "xor": operator.xor,
    "shl": lambda a, b: a << b % 64, "ashr": lambda a, b: a >> b % 64,
    "select": lambda c, a, b: a if c else b, "fadd": operator.add, "fsub": operator.sub,
    "fmul": operator.mul, "fdiv": operator.truediv, "fneg": operator.neg,
    "eq": operator.eq, "ne": operator.ne,
    **{sign + test: getattr(operator, test) for sign in "su" for test in ("lt", "le", "gt", "ge")},
    **dict.fromkeys(("sext", "zext", "trunc", "sitofp", "fpext", "fptrunc"), lambda a: a),
}


def variables_of(recipe: List[str]) -> List[str]:
    return [line.split(" ", 2)[2] for line in recipe if line.startswith("variable ")]


def follow(recipe: List[str], given: Dict[str, str]) -> Any:
    """Raises ValueError, with the variable's name, if one is no number of its type."""
    lines: List[Tuple[Any, int]] = []
    for line in recipe:
        operation, kind, rest = line.split(" ", 2)
        bits, is_real = int(kind[1:]), kind[0] == "f"
        if operation in ("constant", "variable"):
            text = rest if operation == "constant" else given[rest]
            try:
                value = float(text) if is_real else int(text)
            except ValueError:
                raise ValueError(rest) from None
            if not is_real and not -2**(bits - 1) <= value < 2**bits:
                raise ValueError(rest)
        else:
            is_unsigned = operation[0] in "uz"
            operands = [lines[int(number)] for number in rest.split()]
            values = [a % 2**width if is_unsigned else a for a, width in operands]
            with np.errstate(all="ignore"):
                value = OPERATIONS[operation](*values)
        lines.append((np.dtype(f"f{bits // 8}").type(value) if is_real else
                      (int(value) + 2**(bits - 1)) % 2**bits - 2**(bits - 1), bits))
    return lines[-1][0]
