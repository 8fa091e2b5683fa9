find_package(yaml-cpp REQUIRED)

phaseline_library(app
  body_section.cpp check_job.cpp detector_section.cpp device.cpp document.cpp experiment_file.cpp field.cpp inputs.cpp
  job.cpp lookups.cpp materials.cpp retrieval_data.cpp retrieval_flags.cpp retrieval_record.cpp retrieval_settings.cpp
  retrieve_job.cpp
  shapes.cpp simulate_job.cpp simulation_output.cpp sinks.cpp source_section.cpp staging.cpp staging_team.cpp starter.cpp
  summary.cpp tables.cpp team.cpp
  filtering/filter_job.cpp filtering/kernel_file.cpp filtering/pictures.cpp filtering/step_text.cpp
  live/feeds.cpp live/folder_watch.cpp live/live_job.cpp live/outputs.cpp live/processors.cpp
  report/report.cpp
  tuning/study.cpp tuning/sweep.cpp tuning/tune_job.cpp tuning/validate_job.cpp tuning/verdict.cpp)
phaseline_embed(phaseline_app report/report.html report/report.css report/charts.js report/report.js
                "${PROJECT_SOURCE_DIR}/configs/starter.yaml" "${PROJECT_SOURCE_DIR}/configs/experiment.schema.json")
target_link_libraries(phaseline_app PUBLIC phaseline_pipeline phaseline_io phaseline_cpu phaseline_gpu
                      PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp> ${CMAKE_DL_LIBS})
target_compile_definitions(phaseline_app PUBLIC PHASELINE_VERSION="${PROJECT_VERSION}")

# The program finds the module by this path from its own folder, in the build tree and wherever it is installed.
set_source_files_properties(team.cpp PROPERTIES COMPILE_DEFINITIONS PHASELINE_MPI_MODULE="../lib/phaseline/mpi.so")
if(PHASELINE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(PHASELINE_MPI AND MPI_CXX_FOUND)
  add_library(phaseline_mpi MODULE mpi_messenger.cpp)
  target_link_libraries(phaseline_mpi PRIVATE phaseline_kernels MPI::MPI_CXX)
  set_target_properties(phaseline_mpi PROPERTIES PREFIX "" OUTPUT_NAME mpi
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/phaseline")
  add_dependencies(phaseline_app phaseline_mpi)
elseif(PHASELINE_MPI STREQUAL "ON")
  message(FATAL_ERROR "PHASELINE_MPI is on, but no MPI was found")
else()
  message(STATUS "phaseline: no MPI; the ranks of mpirun or srun will work as shards")
endif()
