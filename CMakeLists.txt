cmake_minimum_required(VERSION 3.25)
project(phaseline VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "X-ray phase-contrast simulation and reconstruction")

set(PHASELINE_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO for when nvcc is found")
set(PHASELINE_MPI AUTO CACHE STRING "Build the MPI module: ON, OFF, or AUTO for when MPI is found")
option(PHASELINE_TESTS "Build the tests" ON)
option(PHASELINE_PYTHON "Build the Python module" OFF)
option(PHASELINE_FUZZ "Build phaseline-fuzz in place of the tests; needs clang" OFF)
option(PHASELINE_UNITY "Compile the sources of a folder in batches" ON)
option(PHASELINE_WERROR "Treat compiler warnings as errors" OFF)
set(PHASELINE_SHARED_DIR "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH
    "Reference results and sample files for the conformance tests, which are skipped without them")

include(cmake/compilers.cmake)
include(cmake/embed.cmake)
include(cmake/folders.cmake)

add_subdirectory(core)
add_subdirectory(physics)
add_subdirectory(gpu)
get_property(library_folders GLOBAL PROPERTY PHASELINE_TARGETS)
phaseline_archive(phaseline_library)
add_subdirectory(apps)
include(cmake/install.cmake)
if(PHASELINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
