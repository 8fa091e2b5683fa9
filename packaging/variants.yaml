python: ["3.12"]
# "None" builds without CUDA.
cuda_compiler_version: ["13.0"]
cuda_compiler: [cuda-nvcc]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
