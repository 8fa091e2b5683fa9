include(CMakeFindDependencyMacro)
find_dependency(Boost CONFIG)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/phaseline-targets.cmake")
