find_package(Catch2 REQUIRED)

add_library(test_support STATIC support/host_passes.cpp support/main.cpp support/reference.cpp support/support.cpp)
target_link_libraries(test_support PUBLIC phaseline_app Catch2::Catch2)

add_executable(unit-tests unit/fused_test.cpp unit/operations_test.cpp)
target_link_libraries(unit-tests PRIVATE test_support)
target_compile_options(unit-tests PRIVATE $<$<CONFIG:Release>:-O1>)
