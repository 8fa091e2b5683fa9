phaseline_library(pipeline filter.cpp imager.cpp retrieve.cpp retriever.cpp simulate.cpp simulator.cpp slicer.cpp trial.cpp)
target_link_libraries(phaseline_pipeline PUBLIC phaseline_physics)
