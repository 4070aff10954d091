"""What compiling a kernel and loading it must agree on."""

import dis
import functools
import os
from collections.abc import Callable
from typing import Any

# With this set, kernels check every index, and raise IndexError. The tests use it.
CHECK_BOUNDS = bool(os.environ.get("CARDSIM_CHECK_BOUNDS"))
ENTRY = "kernel_entry"  # what the compiled function is called in its machine code


@functools.cache
def globals_read(function: Callable[..., Any]) -> dict[str, Any]:
    """Find the constants, helpers and modules that a function names."""
    instructions = dis.get_instructions(function)
    names = [step.argval for step in instructions if step.opname == "LOAD_GLOBAL"]
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def target_machine() -> Any:
    """Make LLVM's code generator for this very processor."""
    llvm = load_llvm()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    # As numba does: x86 code is placed statically, and other processors take LLVM's default.
    placement = "default"
    if target.name.startswith("x86"):
        placement = "static"
    name, features = processor()
    return target.create_target_machine(
        name, features, opt=3, reloc=placement, codemodel="jitdefault", jit=True
    )


@functools.cache
def processor() -> tuple[str, str]:
    """Give the processor's name and features. Machines that share a home folder may differ."""
    llvm = load_llvm()
    try:
        return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list the features of every processor
        return llvm.get_host_cpu_name(), ""


@functools.cache
def load_llvm() -> Any:
    """Import llvmlite's binding, and make it ready to generate code for this machine."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm
