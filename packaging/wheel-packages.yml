  # What scripts/build-wheel.sh adds to the environment. Later builds of Lerc, and the builds of libxml2 with ICU,
  # need a newer C++ library than RHEL 8 has.
  - lerc 4.0.0 h27087fc_0
  - libxml2-devel 2.15.3 h530aa45_0
  - yaml-cpp-static >=0.8
  - patchelf
