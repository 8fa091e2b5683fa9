find_package(PkgConfig REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET GLOBAL fftw3 fftw3f)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL blosc libdeflate liblz4 liblzf libzstd)
pkg_check_modules(GSF REQUIRED IMPORTED_TARGET GLOBAL libgsf-1)
find_package(TIFF 4.5 REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_library(UNISTRING_LIBRARY unistring REQUIRED)

phaseline_folder(core/kernels)
phaseline_folder(core)
phaseline_folder(core/runtime)
phaseline_folder(core/fourier)
phaseline_folder(core/filters)
phaseline_folder(core/cpu LIBRARIES PkgConfig::FFTW
                 APART fused_diffraction.cpp fused_filter.cpp fused_formation.cpp line_transform.cpp)
# The macros of GLib's headers must not reach the other sources.
phaseline_folder(core/io LIBRARIES TIFF::TIFF PNG::PNG ZLIB::ZLIB HDF5::HDF5 PkgConfig::CODECS PkgConfig::GSF
                 ${UNISTRING_LIBRARY} APART zeiss.cpp)
target_compile_options(phaseline_core_cpu PRIVATE ${PHASELINE_CPU_KERNEL_OPTIONS})
