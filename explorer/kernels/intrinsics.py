"""Helpers for numba intrinsics, which emit LLVM IR directly."""

from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils

INT32 = ir.IntType(32)

# Untyped, because numba's annotations include the typing context, which callers never pass.
intrinsic: Any = extending.intrinsic


def emit_call(builder: Any, name: str, return_type: Any, *arguments: Any) -> Any:
    """Emit a call to the external function or LLVM intrinsic `name`, and return its result."""
    function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments)
