find_package(PkgConfig REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3 fftw3f)

phaseline_library(cpu cpu_backend.cpp fftw.cpp filter_loops.cpp fused_filter.cpp fused_formation.cpp
                  line_transform.cpp pixel_loops.cpp sum_loops.cpp)
target_link_libraries(phaseline_cpu PUBLIC phaseline_core PRIVATE PkgConfig::FFTW)
# These let loops vectorise and multiply-adds fuse. Unlike fast-math they keep NaN and the order of sums.
target_compile_options(phaseline_cpu PRIVATE $<$<CONFIG:Release>:-O3> -ffp-contract=fast -fno-math-errno -fno-trapping-math)
