find_package(yaml-cpp REQUIRED)

phaseline_library(app device.cpp document.cpp field.cpp inputs.cpp job.cpp lookups.cpp materials.cpp
                  retrieval_flags.cpp retrieval_settings.cpp sinks.cpp staging.cpp summary.cpp tables.cpp)
target_link_libraries(phaseline_app PUBLIC phaseline_pipeline phaseline_io phaseline_cpu phaseline_gpu
                      PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
target_compile_definitions(phaseline_app PUBLIC PHASELINE_VERSION="${PROJECT_VERSION}")
