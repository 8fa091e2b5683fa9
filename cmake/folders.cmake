# Each folder of sources is a target, and may include only the folders that were declared before it.

include(cmake/kernels.cmake)

# The sources of a target are compiled as one, which parses their headers once. g++ then takes each for a header.
set(CMAKE_UNITY_BUILD ${PHASELINE_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

# phaseline_folder(PATH [ONLY folder...] [LIBRARIES target...] [APART file...] [EXCLUDE file...])
#   ONLY     the folders that it may include, in place of all earlier ones
#   APART    sources that take long, and so stay out of the batch
function(phaseline_folder path)
  cmake_parse_arguments(PARSE_ARGV 1 folder "" "" "ONLY;LIBRARIES;APART;EXCLUDE")
  string(REPLACE "/" "_" target "phaseline_${path}")
  set(directory "${PROJECT_SOURCE_DIR}/${path}")
  phaseline_layer(${path} ${folder_ONLY})

  # A subject's subfolders are its own; those of core are folders in their own right.
  set(glob GLOB)
  if(path MATCHES "/")
    set(glob GLOB_RECURSE)
  endif()
  file(${glob} sources CONFIGURE_DEPENDS "${directory}/*.cpp" "${directory}/*.hpp")
  list(TRANSFORM folder_EXCLUDE PREPEND "${directory}/")
  list(TRANSFORM folder_APART PREPEND "${directory}/")
  list(REMOVE_ITEM sources ${folder_EXCLUDE})

  add_library(${target} OBJECT ${sources})
  target_link_libraries(${target} PRIVATE phaseline_headers ${folder_LIBRARIES})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  set_source_files_properties(${folder_APART} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_property(GLOBAL APPEND PROPERTY PHASELINE_TARGETS ${target})

  list(FILTER sources INCLUDE REGEX "_kernels\\.hpp$")
  foreach(header IN LISTS sources)
    phaseline_kernel_family(${target} "${header}")
  endforeach()
endfunction()

# Adds a line to layers.txt, which scripts/check-layers.py holds the includes against.
function(phaseline_layer path)
  get_property(earlier GLOBAL PROPERTY PHASELINE_FOLDERS)
  if(ARGN)
    set(earlier ${ARGN})
  endif()
  list(JOIN earlier " " earlier)
  file(APPEND "${PROJECT_BINARY_DIR}/layers.txt" "${path} ${earlier}\n")
  set_property(GLOBAL APPEND PROPERTY PHASELINE_FOLDERS ${path})
endfunction()
file(REMOVE "${PROJECT_BINARY_DIR}/layers.txt")

# A static library of the folders that have been declared since the last one.
function(phaseline_archive name)
  get_property(targets GLOBAL PROPERTY PHASELINE_TARGETS)
  set_property(GLOBAL PROPERTY PHASELINE_TARGETS "")
  add_library(${name} STATIC)
  target_link_libraries(${name} PUBLIC phaseline_headers ${ARGN} PRIVATE ${targets})
endfunction()

include(cmake/boost-headers.cmake)
find_package(Threads REQUIRED)
add_library(phaseline_headers INTERFACE)
target_include_directories(phaseline_headers INTERFACE "${PROJECT_SOURCE_DIR}")
target_link_libraries(phaseline_headers INTERFACE Boost::headers Threads::Threads)
