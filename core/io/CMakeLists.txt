find_package(TIFF 4.5 REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)

phaseline_library(io edf.cpp file.cpp hdf5_file.cpp hdf5_frames.cpp hdf5_handle.cpp hdf5_layouts.cpp hdf5_writer.cpp
                  mesh.cpp png_reader.cpp png_writer.cpp preview.cpp table.cpp tiff_reader.cpp tiff_writer.cpp)
target_link_libraries(phaseline_io PUBLIC phaseline_core PRIVATE TIFF::TIFF PNG::PNG ZLIB::ZLIB HDF5::HDF5)
