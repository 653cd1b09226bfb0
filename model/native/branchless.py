"""A conditional expression that is never compiled to a branch.

LLVM turns a conditional move into a branch if an operand comes from memory. For a condition that
depends on the text, that branch is often mispredicted.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def select_value(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """In a kernel, return `if_true if condition else if_false`. Both are integers of one type."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = builder.select(*arguments)
        result.set_metadata("unpredictable", builder.module.add_metadata([]))
        return result

    return if_true(types.boolean, if_true, if_true), generate
