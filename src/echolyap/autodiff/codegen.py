"""Compile a tape to machine code for a function and its Jacobian-vector products, with LLVM.

The generated function is `evaluate(source, target, parameters, count)`. It computes the primal
values once, and then loops over the tangents in SIMD vectors. Compilation takes milliseconds, so
nothing is cached on disk.
"""

from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock

from echolyap._runtime.simd import FLOAT64_LANES, emit_broadcast
from echolyap.autodiff.derivatives import compute_tangents
from echolyap.autodiff.instructions import DOUBLE, INDEX, emit_operation, estimate_cost
from echolyap.autodiff.tape import Node, Tape, get_node_indices
from echolyap.autodiff.tracing import TracedFunction

SIGNATURE = ir.FunctionType(ir.VoidType(), [*[DOUBLE.as_pointer()] * 3, INDEX])
NARROW_LANES = 4  # the vector length for a block whose width is no multiple of FLOAT64_LANES


class MemoryLayout(NamedTuple):
    """The layout of the `source` and `target` arrays. Strides are in doubles."""

    primal_lanes: int
    tangent_lanes: int  # 0 if there are no tangents
    variable_stride: int
    argument_stride: int  # argument k starts at (k + 1) * argument_stride
    source_stride: int  # between iterations of the tangent loop
    target_stride: int
    iteration_count: int | None  # None for columns 1 to `count`, which is given at run time


class CompiledFunction(NamedTuple):
    address: int
    costs: tuple[int, int]  # of the primal values and of one tangent, in vector operations


class _Emitter:
    """Builds the LLVM module of one `evaluate` function."""

    def __init__(self, layout: MemoryLayout) -> None:
        self.layout = layout
        function = ir.Function(ir.Module(), SIGNATURE, "evaluate")
        self.source, self.target, self.parameters, self.count = function.args
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.registers: dict[int, Any] = {}  # by node index

    def emit_pointer(self, array: Any, offset: int, lanes: int) -> Any:
        element = self.builder.gep(array, [INDEX(offset)])
        return self.builder.bitcast(element, ir.VectorType(DOUBLE, lanes).as_pointer())

    def emit_operand(self, value: Any, lanes: int) -> Any:
        if not isinstance(value, Node):
            return ir.VectorType(DOUBLE, lanes)(float(value))
        register = self.registers[value.index]
        if register.type.count == lanes:
            return register
        return emit_broadcast(self.builder, self.builder.extract_element(register, INDEX(0)), lanes)

    def emit_nodes(self, nodes: list[Node], source: Any, lanes: int) -> None:
        builder, layout = self.builder, self.layout
        for node in nodes:
            if node.operation in ("input", "tangent"):
                argument, variable = node.arguments
                offset = (argument + 1) * layout.argument_stride + variable * layout.variable_stride
                register = builder.load(self.emit_pointer(source, offset, lanes), align=8)
            elif node.operation == "parameter":
                scalar = builder.load(builder.gep(self.parameters, [INDEX(node.arguments[0])]))
                register = emit_broadcast(builder, scalar, lanes)
            else:
                operands = [self.emit_operand(value, lanes) for value in node.arguments]
                register = emit_operation(builder, node, operands)
            self.registers[node.index] = register

    def emit_stores(self, values: list[Any], target: Any, lanes: int) -> None:
        for variable, value in enumerate(values):
            operand = self.emit_operand(value, lanes)
            pointer = self.emit_pointer(target, variable * self.layout.variable_stride, lanes)
            self.builder.store(operand, pointer, align=8)

    def emit_tangent_loop(self, nodes: list[Node], tangents: list[Any]) -> None:
        builder, layout = self.builder, self.layout
        if layout.iteration_count is None:
            start, stop = INDEX(1), builder.add(self.count, INDEX(1))
        else:
            start, stop = INDEX(0), INDEX(layout.iteration_count)
        with cgutils.for_range_slice(builder, start, stop, INDEX(1)) as (index, _):
            source = builder.gep(self.source, [builder.mul(index, INDEX(layout.source_stride))])
            target = builder.gep(self.target, [builder.mul(index, INDEX(layout.target_stride))])
            self.emit_nodes(nodes, source, layout.tangent_lanes)
            self.emit_stores(tangents, target, layout.tangent_lanes)


def _hoist_loop_invariants(nodes: list[Node]) -> tuple[list[Node], list[Node]]:
    """Partition `nodes` into those that are independent of the tangent and those that are not."""
    invariant_nodes, loop_nodes = [], dict[int, Node]()
    for node in nodes:
        depends_on_loop = any(index in loop_nodes for index in get_node_indices(node.arguments))
        if node.operation == "tangent" or depends_on_loop:
            loop_nodes[node.index] = node
        else:
            invariant_nodes.append(node)
    return invariant_nodes, list(loop_nodes.values())


def _compile_outputs(tape: Tape, outputs: list[Any], layout: MemoryLayout) -> CompiledFunction:
    tangents = compute_tangents(tape, outputs) if layout.tangent_lanes else []
    primal_nodes, loop_nodes = _hoist_loop_invariants(tape.find_dependencies(outputs + tangents))
    emitter = _Emitter(layout)
    emitter.emit_nodes(primal_nodes, emitter.source, layout.primal_lanes)
    if tangents:
        emitter.emit_tangent_loop(loop_nodes, tangents)
    # Stored last, because the tangent loop of a block also overwrites the state's column.
    emitter.emit_stores(outputs, emitter.target, layout.primal_lanes)
    emitter.builder.ret_void()
    address = compile_module(str(emitter.builder.module)).get_function_address("evaluate")
    return CompiledFunction(address, (sum(map(estimate_cost, primal_nodes)), len(loop_nodes)))


@global_compiler_lock  # outermost: of two engines for one module, the cache would keep only one
@cache  # also keeps the machine code alive
def compile_module(assembly: str) -> llvm.ExecutionEngine:
    """Compile the LLVM module `assembly` for the host processor."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), jit=True
    )
    execution_engine = llvm.create_mcjit_compiler(llvm.parse_assembly(assembly), machine)
    execution_engine.finalize_object()
    return execution_engine


def compile_blocks(traced: TracedFunction, row_count: int, width: int) -> int:
    """Compile `traced` for a single trajectory, and return the address of the code.

    A block has shape (row_count, width): one row per variable, with the state in column 0 and the
    tangents after it. `source` has shape (1 + arguments, row_count, width), and its first block is
    reserved for the output. `target` is one block.
    """
    lanes = NARROW_LANES if width % FLOAT64_LANES else FLOAT64_LANES
    layout = MemoryLayout(
        primal_lanes=1,
        tangent_lanes=lanes if width > 1 else 0,
        variable_stride=width,
        argument_stride=row_count * width,
        source_stride=lanes,
        target_stride=lanes,
        iteration_count=width // lanes,
    )
    return _compile_outputs(traced.tape, traced.outputs, layout).address


def compile_lanes(traced: TracedFunction, outputs: list[Any]) -> CompiledFunction:
    """Compile `outputs` of `traced` for an ensemble with one trajectory per SIMD lane.

    `source` has shape (1 + count, variables, FLOAT64_LANES), with the state before the tangents.
    `target` has shape (1 + count, len(outputs), FLOAT64_LANES).
    """
    layout = MemoryLayout(
        primal_lanes=FLOAT64_LANES,
        tangent_lanes=FLOAT64_LANES,
        variable_stride=FLOAT64_LANES,
        argument_stride=0,
        source_stride=len(traced.outputs) * FLOAT64_LANES,
        target_stride=len(outputs) * FLOAT64_LANES,
        iteration_count=None,
    )
    return _compile_outputs(traced.tape, outputs, layout)
