phaseline_library(pipeline imager.cpp retrieve.cpp retriever.cpp simulate.cpp simulator.cpp slicer.cpp)
target_link_libraries(phaseline_pipeline PUBLIC phaseline_physics)
