set(core core/kernels core core/runtime core/fourier core/filters)

# The fused operations are plain C++, so the tests can run them on the host in any build.
if(PHASELINE_HAS_CUDA)
  phaseline_folder(gpu ONLY ${core} LIBRARIES CUDA::cudart_static ${CMAKE_DL_LIBS} EXCLUDE without_cuda.cpp)
  file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.cu)
  target_sources(phaseline_gpu PRIVATE ${kernels})
  target_compile_definitions(phaseline_gpu PRIVATE PHASELINE_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
else()
  phaseline_folder(gpu ONLY ${core} EXCLUDE cuda_backend.cpp cufft.cpp)
endif()
