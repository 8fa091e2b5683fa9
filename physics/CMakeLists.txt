find_package(Eigen3 REQUIRED NO_MODULE)
find_package(PkgConfig REQUIRED)
pkg_check_modules(XRAYLIB REQUIRED IMPORTED_TARGET libxrl)

phaseline_library(physics assessment.cpp fresnel_fit.cpp fringe_survey.cpp ring_survey.cpp metrics.cpp minimiser.cpp refiner.cpp beam.cpp detector.cpp experiment.cpp flat_field.cpp material.cpp mesh.cpp motion.cpp
                  optics.cpp packing.cpp parts.cpp projector.cpp registration.cpp retrieval.cpp retrieval_filter.cpp
                  sampling.cpp source.cpp spectrum.cpp spectrum_reduction.cpp survey.cpp)
target_link_libraries(phaseline_physics PUBLIC phaseline_core PRIVATE Eigen3::Eigen PkgConfig::XRAYLIB)

add_subdirectory(pipeline)
