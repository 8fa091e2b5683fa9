add_executable(phaseline-bench files.cpp formation.cpp main.cpp retrieval.cpp scan.cpp)
target_link_libraries(phaseline-bench PRIVATE phaseline_app)
