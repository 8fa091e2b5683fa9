find_package(CLI11 REQUIRED)

add_executable(phaseline arguments.cpp console.cpp main.cpp)
target_link_libraries(phaseline PRIVATE phaseline_app CLI11::CLI11)
# CLI11 takes long to optimise. With -O0 the linker would give the whole program these slow copies of the templates.
target_compile_options(phaseline PRIVATE $<$<CONFIG:Release>:-O1>)

# The examples name this file, by which an editor completes them.
add_custom_command(TARGET phaseline POST_BUILD VERBATIM
                   COMMAND phaseline init "${CMAKE_CURRENT_BINARY_DIR}/starter.yaml" --overwrite --quiet
                   COMMAND "${CMAKE_COMMAND}" -E copy_if_different experiment.schema.json "${PROJECT_SOURCE_DIR}/configs")
