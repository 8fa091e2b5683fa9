find_package(HDF5 REQUIRED COMPONENTS C)
add_executable(phaseline-bench chunked_files.cpp differential.cpp files.cpp filters.cpp formation.cpp holography.cpp main.cpp retrieval.cpp bodies.cpp scan.cpp sweep.cpp tomography.cpp)
target_link_libraries(phaseline-bench PRIVATE phaseline_app HDF5::HDF5 PkgConfig::CODECS)
