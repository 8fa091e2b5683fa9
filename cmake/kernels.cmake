# Kernel families: see core/kernels/family.hpp.

# These let loops vectorise and multiply-adds fuse. Unlike fast-math they keep NaN and the order of sums.
set(PHASELINE_CPU_KERNEL_OPTIONS $<$<CONFIG:Release>:-O3> -ffp-contract=fast -fno-math-errno -fno-trapping-math)

# Adds the units that compile a header's family for each back end. That of wave_kernels.hpp is WaveKernels.
function(phaseline_kernel_family target header)
  cmake_path(GET header STEM stem)
  string(REPLACE "_" ";" words ${stem})
  set(family "")
  foreach(word IN LISTS words)
    string(SUBSTRING ${word} 0 1 initial)
    string(SUBSTRING ${word} 1 -1 rest)
    string(TOUPPER ${initial} initial)
    string(APPEND family ${initial}${rest})
  endforeach()

  file(RELATIVE_PATH header "${PROJECT_SOURCE_DIR}" "${header}")
  set(unit "${CMAKE_CURRENT_BINARY_DIR}/${stem}")
  configure_file("${PROJECT_SOURCE_DIR}/cmake/family.cpp.in" "${unit}.cpp")
  set_source_files_properties("${unit}.cpp" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_OPTIONS "${PHASELINE_CPU_KERNEL_OPTIONS}")
  target_sources(${target} PRIVATE "${unit}.cpp")
  if(PHASELINE_HAS_CUDA)
    configure_file("${PROJECT_SOURCE_DIR}/cmake/family.cu.in" "${unit}.cu")
    set_source_files_properties("${unit}.cu" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    target_sources(${target} PRIVATE "${unit}.cu")
  endif()
endfunction()
