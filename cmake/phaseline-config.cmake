include(CMakeFindDependencyMacro)
include("${CMAKE_CURRENT_LIST_DIR}/boost-headers.cmake")
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/phaseline-targets.cmake")
