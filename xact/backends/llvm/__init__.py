"""LLVM IR generation shared by the CPU and CUDA back ends."""
