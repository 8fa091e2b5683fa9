find_package(PkgConfig REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET GLOBAL fftw3 fftw3f)
find_package(TIFF 4.5 REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)

phaseline_folder(core/kernels)
phaseline_folder(core)
phaseline_folder(core/runtime)
phaseline_folder(core/fourier)
phaseline_folder(core/filters)
phaseline_folder(core/cpu LIBRARIES PkgConfig::FFTW
                 APART filter_loops.cpp fused_filter.cpp fused_formation.cpp line_transform.cpp pixel_loops.cpp)
phaseline_folder(core/io LIBRARIES TIFF::TIFF PNG::PNG ZLIB::ZLIB HDF5::HDF5)

# These let loops vectorise and multiply-adds fuse. Unlike fast-math they keep NaN and the order of sums.
target_compile_options(phaseline_core_cpu PRIVATE $<$<CONFIG:Release>:-O3> -ffp-contract=fast -fno-math-errno
                       -fno-trapping-math)
