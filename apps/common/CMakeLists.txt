find_package(yaml-cpp REQUIRED)

phaseline_library(app
  body_section.cpp detector_section.cpp device.cpp document.cpp experiment_file.cpp field.cpp inputs.cpp job.cpp
  lookups.cpp materials.cpp retrieval_data.cpp retrieval_flags.cpp retrieval_settings.cpp retrieve_job.cpp shapes.cpp
  simulate_job.cpp simulation_output.cpp sinks.cpp source_section.cpp staging.cpp summary.cpp tables.cpp)
target_link_libraries(phaseline_app PUBLIC phaseline_pipeline phaseline_io phaseline_cpu phaseline_gpu
                      PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
target_compile_definitions(phaseline_app PUBLIC PHASELINE_VERSION="${PROJECT_VERSION}")
