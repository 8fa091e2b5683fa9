# The fused operations are plain C++, so the tests can run them on the host in any build.
phaseline_library(gpu fused.cpp)
target_link_libraries(phaseline_gpu PUBLIC phaseline_core)

if(PHASELINE_HAS_CUDA)
  target_sources(phaseline_gpu PRIVATE cuda_backend.cpp cufft.cpp launch_filters.cu launch_pixels.cu launch_sums.cu
                 instances/filter_columns.cu instances/forward_rows.cu instances/inverse_rows.cu
                 instances/propagate_columns.cu instances/propagate_rows.cu)
  target_link_libraries(phaseline_gpu PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  set_source_files_properties(cufft.cpp PROPERTIES
                              COMPILE_DEFINITIONS PHASELINE_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
else()
  target_sources(phaseline_gpu PRIVATE without_cuda.cpp)
endif()
