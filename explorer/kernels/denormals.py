"""Flush-to-zero mode for denormal floating-point numbers.

The activations of a deep network decay into denormals, on which x86 arithmetic is very slow.
Other architectures have no such penalty, so there the mode is not changed.
"""

import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from explorer.kernels.intrinsics import INT32, emit_call, intrinsic
from explorer.kernels.jit import jit_without_refcounts

_MXCSR_BITS = 0xFFFF  # The defined bits of x86's floating-point control register.
_FLUSH_BITS = 0x8040  # Flush-to-zero and denormals-are-zero.


class _ThreadState(threading.local):
    is_flushing = False


_thread_state = _ThreadState()


@intrinsic
def _write_flush_bits(_typing_context: Any, bits: Any) -> Any:
    """Replace the `_FLUSH_BITS` of the MXCSR register with `bits`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if platform.machine().lower() in ("x86_64", "amd64"):
            register = cgutils.alloca_once(builder, INT32)
            emit_call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), register)
            other_bits = builder.and_(builder.load(register), INT32(_MXCSR_BITS & ~_FLUSH_BITS))
            builder.store(builder.or_(other_bits, arguments[0]), register)
            emit_call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), register)
        return context.get_dummy_value()

    return types.none(types.int32), generate_code


@jit_without_refcounts
def _set_flush_mode(enabled: bool) -> None:
    _write_flush_bits(_FLUSH_BITS if enabled else 0)


@contextmanager
def flush_denormals() -> Iterator[None]:
    """Treat denormals as zero in the calling thread. The context is not reentrant."""
    _set_flush_mode(True)
    _thread_state.is_flushing = True
    try:
        yield
    finally:
        _set_flush_mode(False)
        _thread_state.is_flushing = False


def is_flushing_denormals() -> bool:
    """Return whether the calling thread is inside `flush_denormals`."""
    return _thread_state.is_flushing
