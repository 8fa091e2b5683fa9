# Only Boost's headers are used, and conda-forge's package of them has no configuration for CMake.
find_package(Boost QUIET CONFIG)
if(NOT TARGET Boost::headers)
  find_path(BOOST_INCLUDE_DIR boost/units/quantity.hpp REQUIRED)
  add_library(Boost::headers INTERFACE IMPORTED)
  target_include_directories(Boost::headers INTERFACE "${BOOST_INCLUDE_DIR}")
endif()
