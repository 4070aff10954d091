"""Compiling kernels to machine code, keeping that code, and calling it."""
