set(core core/kernels core core/runtime core/fourier core/filters)

# Each pass is a unit of its own, so that they compile in parallel.
function(phaseline_passes header)
  foreach(pass IN LISTS ARGN)
    configure_file(pass.cu.in ${pass}.cu)
    set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/${pass}.cu" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    target_sources(phaseline_gpu PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${pass}.cu")
  endforeach()
endfunction()

# The fused operations are plain C++, so the tests can run them on the host in any build.
if(PHASELINE_HAS_CUDA)
  phaseline_folder(gpu ONLY ${core} LIBRARIES CUDA::cudart_static ${CMAKE_DL_LIBS} EXCLUDE without_cuda.cpp)
  target_sources(phaseline_gpu PRIVATE accumulate.cu)
  phaseline_passes(filter_passes.hpp ForwardRows FilterColumns InverseRows)
  phaseline_passes(formation_passes.hpp PropagateRows RelayRows RelayColumns PropagateColumns)
  phaseline_passes(diffraction_passes.hpp SpreadRows DetectColumns ReturnColumns CompareColumns GatherRows)
  target_compile_definitions(phaseline_gpu PRIVATE PHASELINE_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
else()
  phaseline_folder(gpu ONLY ${core} EXCLUDE cuda_backend.cpp cufft.cpp)
endif()
