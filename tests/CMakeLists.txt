find_package(Catch2 REQUIRED)
find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)

add_library(fuzz_targets STATIC fuzz/scan_targets.cpp fuzz/targets.cpp)
set_source_files_properties(fuzz/scan_targets.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(fuzz_targets PUBLIC phaseline_app PRIVATE PkgConfig::GSF ZLIB::ZLIB)
if(PHASELINE_FUZZ)
  add_executable(phaseline-fuzz fuzz/main.cpp)
  target_link_libraries(phaseline-fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
  return()
endif()
add_library(fuzz_main OBJECT fuzz/main.cpp)  # Compiled in every build, so that it cannot rot.
target_link_libraries(fuzz_main PRIVATE fuzz_targets)

# The suites spend their time in the product, so they are built for a quick compile. The references need speed.
add_library(test_references STATIC support/host_passes.cpp support/reference.cpp)
target_link_libraries(test_references PUBLIC phaseline_app Catch2::Catch2)
add_compile_options($<$<CONFIG:Release>:-O0>)

add_library(test_support STATIC support/experiments.cpp support/main.cpp support/program.cpp support/support.cpp)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(test_support PUBLIC test_references)
target_link_libraries(test_references INTERFACE test_support)
target_compile_definitions(test_support PRIVATE PHASELINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# A suite runs once on each back end. It exits with 77, which CTest shows as skipped, if there is no GPU.
function(phaseline_suite name)
  add_executable(${name}-tests ${ARGN})
  target_link_libraries(${name}-tests PRIVATE test_support)
  add_dependencies(${name}-tests phaseline)
  foreach(device cpu cuda)
    add_test(NAME ${name}-${device} COMMAND ${name}-tests)
    set_tests_properties(${name}-${device} PROPERTIES ENVIRONMENT PHASELINE_TEST_DEVICE=${device} SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

phaseline_suite(unit unit/corrections_test.cpp unit/detector_test.cpp unit/diffraction_test.cpp unit/filters_test.cpp
                unit/formats_test.cpp unit/fused_test.cpp unit/gratings_test.cpp unit/hologram_fit_test.cpp
                unit/materials_test.cpp
                unit/methods_test.cpp unit/nonlinear_test.cpp unit/operations_test.cpp unit/optics_test.cpp
                unit/projection_test.cpp unit/resampling_test.cpp unit/retrieval_test.cpp unit/simulation_test.cpp
                unit/text_input_test.cpp unit/tomography_test.cpp)
# These use names that others use too.
set_source_files_properties(unit/fused_test.cpp unit/nonlinear_test.cpp unit/retrieval_test.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(unit-tests PRIVATE fuzz_targets TIFF::TIFF ZLIB::ZLIB HDF5::HDF5)

phaseline_suite(cli cli/commands_test.cpp cli/safety_test.cpp)
target_compile_definitions(cli-tests PRIVATE PHASELINE_VERSION="${PROJECT_VERSION}")

phaseline_suite(conformance conformance/retrieval_test.cpp conformance/samples_test.cpp conformance/shared.cpp
                conformance/syris_test.cpp)
target_compile_definitions(conformance-tests PRIVATE PHASELINE_SHARED_DIR="${PHASELINE_SHARED_DIR}")

add_subdirectory(released)

if(PHASELINE_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  foreach(device cpu cuda)
    add_test(NAME python-${device} COMMAND Python::Interpreter -m pytest -q "${CMAKE_CURRENT_SOURCE_DIR}")
    set(environment PHASELINE_TEST_DEVICE=${device} "PHASELINE_BUILD_DIR=${PROJECT_BINARY_DIR}"
        "PHASELINE_SHARED_DIR=${PHASELINE_SHARED_DIR}" "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
    set_tests_properties(python-${device} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
  endforeach()
endif()
