find_package(Threads REQUIRED)
find_package(Boost REQUIRED CONFIG)

add_library(phaseline_kernels INTERFACE)
target_include_directories(phaseline_kernels INTERFACE "${PROJECT_SOURCE_DIR}")

phaseline_library(core backend.cpp decimation.cpp fourier_filter.cpp frames.cpp fused_tables.cpp image.cpp image_formation.cpp
                  lengths.cpp operations.cpp progress.cpp statistics.cpp text.cpp threads.cpp units.cpp workers.cpp
 filters/chain.cpp filters/mapping.cpp filters/smoothing.cpp filters/steps.cpp filters/windows.cpp)
target_link_libraries(phaseline_core PUBLIC phaseline_kernels Boost::headers Threads::Threads)

add_subdirectory(cpu)
add_subdirectory(io)
