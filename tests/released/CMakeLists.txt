# Clients that were written against a release, with the results that it gave. They never change.

file(GLOB sources 1d41131/cpp/*.cpp)
add_executable(client-1d41131 ${sources})
set_target_properties(client-1d41131 PROPERTIES UNITY_BUILD OFF)  # Each header must serve on its own.
target_link_libraries(client-1d41131 PRIVATE phaseline::phaseline)
# For clang-tidy, which reads one batch ten times as fast.
add_library(client-1d41131-batch OBJECT EXCLUDE_FROM_ALL 1d41131/cpp/main.cpp ${sources})
set_target_properties(client-1d41131-batch PROPERTIES UNITY_BUILD ON)
target_link_libraries(client-1d41131-batch PRIVATE phaseline::phaseline)
foreach(device cpu cuda)
  add_test(NAME client-1d41131-${device} COMMAND client-1d41131 "${CMAKE_CURRENT_SOURCE_DIR}/1d41131/cpp/results.txt")
  set_tests_properties(client-1d41131-${device} PROPERTIES ENVIRONMENT PHASELINE_TEST_DEVICE=${device}
                       SKIP_RETURN_CODE 77)
endforeach()
