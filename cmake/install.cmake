# What a wheel holds; or else the shared library, what `cmake --install` copies, and the Debian package.

if(SKBUILD)
  # The program lies in the package too, so that its libraries are found wherever pip puts that. NVIDIA's wheels
  # have cuFFT in one of these folders, for CUDA 13 and 12.
  set_property(TARGET phaseline_module APPEND PROPERTY INSTALL_RPATH $ORIGIN/../nvidia/cu13/lib $ORIGIN/../nvidia/cufft/lib)
  set_property(TARGET phaseline APPEND PROPERTY INSTALL_RPATH $ORIGIN/../../nvidia/cu13/lib $ORIGIN/../../nvidia/cufft/lib)
  install(TARGETS phaseline_module DESTINATION phaseline)
  install(FILES "${PROJECT_BINARY_DIR}/python/phaseline/_keywords.py" "${PROJECT_BINARY_DIR}/python/phaseline/_settings.py"
          DESTINATION phaseline)
  install(TARGETS phaseline DESTINATION phaseline/bin)
  install(FILES apps/python/_phaseline_command.py DESTINATION .)
  install(DIRECTORY configs DESTINATION "${SKBUILD_DATA_DIR}/share/phaseline")
  install(FILES scripts/slurm.sh DESTINATION "${SKBUILD_DATA_DIR}/share/phaseline")
  if(TARGET phaseline_mpi)
    install(TARGETS phaseline_mpi DESTINATION phaseline/lib/phaseline)
  endif()
  return()
endif()
if(PHASELINE_FUZZ)
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(phaseline_shared SHARED)
add_library(phaseline::phaseline ALIAS phaseline_shared)
list(REMOVE_ITEM library_folders phaseline_core_io)  # No public header reads or writes a file.
target_link_libraries(phaseline_shared PRIVATE ${library_folders})
target_link_libraries(phaseline_shared PUBLIC Boost::headers Threads::Threads)
# The CUDA runtime stays hidden, so that a program may link its own.
target_link_options(phaseline_shared PRIVATE -Wl,--exclude-libs,ALL -Wl,--no-undefined)
target_compile_features(phaseline_shared PUBLIC cxx_std_20)
target_include_directories(phaseline_shared INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
                           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/phaseline>")
set_target_properties(phaseline_shared PROPERTIES OUTPUT_NAME phaseline EXPORT_NAME phaseline VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# Installs a header and those of ours that it includes.
set(headers phaseline.hpp)
set(installed "")
while(headers)
  list(POP_FRONT headers header)
  if(NOT header IN_LIST installed)
    list(APPEND installed "${header}")
    cmake_path(GET header PARENT_PATH folder)
    install(FILES "${header}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/phaseline/${folder}")
    file(STRINGS "${header}" includes REGEX "^#include \"")
    list(TRANSFORM includes REPLACE "^#include \"(.*)\".*" "\\1")
    list(APPEND headers ${includes})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  endif()
endwhile()

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/phaseline")
write_basic_package_version_file(phaseline-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS phaseline)
install(TARGETS phaseline_shared EXPORT phaseline-targets)
install(EXPORT phaseline-targets NAMESPACE phaseline:: DESTINATION "${config_folder}")
install(FILES cmake/phaseline-config.cmake cmake/boost-headers.cmake
              "${PROJECT_BINARY_DIR}/phaseline-config-version.cmake"
        DESTINATION "${config_folder}")
install(DIRECTORY configs DESTINATION "${CMAKE_INSTALL_DATADIR}/phaseline")
install(FILES scripts/slurm.sh DESTINATION "${CMAKE_INSTALL_DATADIR}/phaseline")
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
if(TARGET phaseline_mpi)
  install(TARGETS phaseline_mpi DESTINATION lib/phaseline)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The phaseline project" CACHE STRING "The package's maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Simulates experiments, retrieves thickness and validates retrieval parameters.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "hdf5-filter-plugin, libboost-dev, openmpi-bin")
include(CPack)
