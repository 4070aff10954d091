"""The boundary between Python and compiled code.

kernel.py      @kernel and @helper, and calling a kernel's machine code
primitives.py  three small operations that kernels use, in plain Python
target.py      the processor, and LLVM's code generator for it
compiler.py    the only module that imports numba; needed only while the cache is cold
cache.py       machine code on disk
"""
