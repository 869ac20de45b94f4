"""Explicit SIMD vectors for kernels.

numba vectorizes a loop but keeps its accumulators in memory. An accumulator of the vector type
defined here stays in registers, which is three times as fast.

numba's cache does not detect a change to this file: delete `__pycache__` after editing it.
"""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model

from explorer.kernels.intrinsics import INT32, emit_call, intrinsic

# numba creates the attributes of `config` at run time, so mypy rejects direct access.
_CPU_FEATURES = vars(config)["CPU_FEATURES"] or get_host_cpu_features()
_HAS_AVX512 = "+avx512f" in _CPU_FEATURES
_NARROW_BYTES = 64 if _HAS_AVX512 else 32
_WIDE_BYTES = 256 if _HAS_AVX512 else 64  # Six accumulators and one operand must fit in registers.
_ALIGNMENT_BYTES = 4


class _VectorType(types.Type):
    """The numba type of a vector of `lane_count` elements of `dtype`."""

    def __init__(self, dtype: Any, byte_count: int) -> None:
        self.dtype = dtype
        self.lane_count = 8 * byte_count // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {byte_count})")

    @property
    def llvm_suffix(self) -> str:
        """The type's suffix in the name of an overloaded LLVM intrinsic, such as `v8f32`."""
        return f"v{self.lane_count}f{self.dtype.bitwidth}"


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    """The representation of a `_VectorType` as an LLVM vector."""

    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        element_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element_type, vector_type.lane_count))


def _define_zero_vector(array_type: Any, byte_count: int) -> Any:
    """Return the signature and code generator of an intrinsic that creates a zero vector."""
    vector_type = _VectorType(array_type.dtype, byte_count)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_value_type(vector_type)(None)

    return vector_type(array_type), generate_code


@intrinsic
def create_wide_vector(_typing_context: Any, array: Any) -> Any:
    """Return a zero vector of `_WIDE_BYTES` with the dtype of `array`."""
    return _define_zero_vector(array, _WIDE_BYTES)


@intrinsic
def create_narrow_vector(_typing_context: Any, array: Any) -> Any:
    """Return a zero vector of `_NARROW_BYTES` with the dtype of `array`."""
    return _define_zero_vector(array, _NARROW_BYTES)


@intrinsic
def get_lane_count(_typing_context: Any, vector: Any) -> Any:
    """Return the number of elements of `vector`, a compile-time constant."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_constant(types.intp, vector.lane_count)

    return types.intp(vector), generate_code


def _emit_broadcast(builder: Any, scalar: Any, lane_count: int) -> Any:
    """Emit a vector that holds `scalar` in every lane."""
    zero_vector = ir.VectorType(scalar.type, lane_count)(None)
    vector = builder.insert_element(zero_vector, scalar, INT32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, lane_count)(None))


def _emit_lane_mask(builder: Any, active_count: Any, lane_count: int) -> Any:
    """Emit a mask that selects the first `active_count` lanes."""
    lane_indices = ir.VectorType(INT32, lane_count)(list(range(lane_count)))
    limit = _emit_broadcast(builder, builder.trunc(active_count, INT32), lane_count)
    return builder.icmp_signed("<", lane_indices, limit)


def _emit_address(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """Emit a vector pointer to `matrix[row, column]`, and the number of columns from there on."""
    matrix_type = signature.args[1]
    vector, matrix, row, column = arguments
    array = context.make_array(matrix_type)(context, builder, matrix)
    pointer = cgutils.get_item_pointer(context, builder, matrix_type, array, [row, column])
    pointer = builder.bitcast(pointer, vector.type.as_pointer())
    remaining_count = builder.sub(builder.extract_value(array.shape, 1), column)
    return pointer, remaining_count


def _generate_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector_type = signature.args[0]
    llvm_type = arguments[0].type
    pointer, remaining_count = _emit_address(context, builder, signature, arguments)
    result = cgutils.alloca_once(builder, llvm_type)
    fits = builder.icmp_signed(">=", remaining_count, remaining_count.type(vector_type.lane_count))
    with builder.if_else(fits) as (unmasked_branch, masked_branch):
        with unmasked_branch:
            builder.store(builder.load(pointer, align=_ALIGNMENT_BYTES, typ=llvm_type), result)
        with masked_branch:
            name = f"llvm.masked.load.{vector_type.llvm_suffix}.p0"
            alignment = INT32(_ALIGNMENT_BYTES)
            mask = _emit_lane_mask(builder, remaining_count, vector_type.lane_count)
            padding = llvm_type(None)
            vector = emit_call(builder, name, llvm_type, pointer, alignment, mask, padding)
            builder.store(vector, result)
    return builder.load(result)


def _generate_store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector_type = signature.args[0]
    vector = arguments[0]
    pointer, remaining_count = _emit_address(context, builder, signature, arguments)
    fits = builder.icmp_signed(">=", remaining_count, remaining_count.type(vector_type.lane_count))
    with builder.if_else(fits) as (unmasked_branch, masked_branch):
        with unmasked_branch:
            builder.store(vector, pointer, align=_ALIGNMENT_BYTES)
        with masked_branch:
            name = f"llvm.masked.store.{vector_type.llvm_suffix}.p0"
            alignment = INT32(_ALIGNMENT_BYTES)
            mask = _emit_lane_mask(builder, remaining_count, vector_type.lane_count)
            emit_call(builder, name, ir.VoidType(), vector, pointer, alignment, mask)
    return context.get_dummy_value()


def _is_compatible(vector_type: Any, matrix_type: Any) -> bool:
    """Return whether `matrix_type` is 2-D, C-contiguous and of the dtype of `vector_type`."""
    return (
        matrix_type.dtype == vector_type.dtype
        and matrix_type.ndim == 2
        and matrix_type.layout == "C"
    )


@intrinsic
def load_vector(_typing_context: Any, prototype: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Load a vector of the type of `prototype` from `matrix[row, column:]`, padded with zeros."""
    if not _is_compatible(prototype, matrix):
        return None
    return prototype(prototype, matrix, types.intp, types.intp), _generate_load


@intrinsic
def store_vector(_typing_context: Any, vector: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Store `vector` in `matrix[row, column:]`, without the lanes past the end of the row."""
    if not _is_compatible(vector, matrix):
        return None
    return types.none(vector, matrix, types.intp, types.intp), _generate_store


@intrinsic
def multiply_add(_typing_context: Any, total: Any, factor: Any, vector: Any) -> Any:
    """Return `total + factor * vector` for a scalar `factor`, fused if the CPU supports it."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total_value, factor_value, vector_value = arguments
        factors = _emit_broadcast(builder, factor_value, total.lane_count)
        name = f"llvm.fmuladd.{total.llvm_suffix}"
        return emit_call(builder, name, total_value.type, factors, vector_value, total_value)

    return total(total, total.dtype, total), generate_code


@intrinsic
def prefetch_element(_typing_context: Any, array: Any, index: Any) -> Any:
    """Prefetch the cache line of `array[index]`. `array` must be contiguous."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array_value, index_value = arguments
        base_pointer = context.make_array(array)(context, builder, array_value).data
        pointer = builder.gep(base_pointer, [index_value])
        pointer = builder.bitcast(pointer, ir.IntType(8).as_pointer())
        read_access = INT32(0)
        max_locality = INT32(3)
        data_cache = INT32(1)
        name = "llvm.prefetch.p0"
        emit_call(builder, name, ir.VoidType(), pointer, read_access, max_locality, data_cache)
        return context.get_dummy_value()

    return types.none(array, types.intp), generate_code
