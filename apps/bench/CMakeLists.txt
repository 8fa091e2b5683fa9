add_executable(phaseline-bench formation.cpp main.cpp retrieval.cpp)
target_link_libraries(phaseline-bench PRIVATE phaseline_app)
