add_executable(phaseline-bench files.cpp filters.cpp formation.cpp main.cpp retrieval.cpp scan.cpp sweep.cpp)
target_link_libraries(phaseline-bench PRIVATE phaseline_app)
