find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 REQUIRED CONFIG)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

pybind11_add_module(phaseline_module MODULE NO_EXTRAS arrays.cpp calls.cpp current_context.cpp model.cpp module.cpp
                    prepared.cpp tables.cpp)
target_include_directories(phaseline_module SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
# Hidden, so that the CUDA runtime in it cannot be mistaken for CuPy's or PyTorch's.
target_link_libraries(phaseline_module PRIVATE phaseline_app -Wl,--exclude-libs,ALL)
target_compile_options(phaseline_module PRIVATE $<$<CONFIG:Release>:-O1>)

# build/python holds the whole package, to be imported from there.
set(package "${PROJECT_BINARY_DIR}/python/phaseline")
set_target_properties(phaseline_module PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}")
file(GLOB sources CONFIGURE_DEPENDS LIST_DIRECTORIES false phaseline/*)
file(MAKE_DIRECTORY "${package}")
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
endforeach()

# The keywords and the classes of settings are written from the option tables.
set(generated "${package}/_keywords.py" "${package}/_settings.py")
add_custom_command(OUTPUT ${generated} VERBATIM
                   COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/write_types.py" "${package}"
                   DEPENDS phaseline_module write_types.py phaseline/_forms.py phaseline/_messages.py)
add_custom_target(phaseline_python ALL DEPENDS ${generated})
