find_package(CLI11 REQUIRED)

add_executable(phaseline arguments.cpp console.cpp main.cpp)
target_link_libraries(phaseline PRIVATE phaseline_app CLI11::CLI11)
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
