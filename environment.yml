# Everything that building and testing phaseline needs, from conda-forge and with no root.
name: phaseline
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Tools. What they build runs on glibc 2.28, that of Rocky Linux and RHEL 8.
  - c-compiler
  - cxx-compiler
  - sysroot_linux-64 2.28.*
  - cmake >=3.25
  - ninja
  - pkg-config
  - python 3.12.*
  - pip
  # CUDA. The code of 13.0 runs on every driver from 580 on.
  - cuda-version 13.0.*
  - cuda-nvcc
  - libcufft-dev
  # Libraries
  - blosc
  - cli11
  - dlpack
  - eigen
  - fftw
  - hdf5
  - libboost-headers
  - libdeflate
  - libgsf
  - liblzf
  - libpng
  - libtiff
  - libunistring
  - libxml2-devel # This and glib have the headers that libgsf includes.
  - glib
  - libxraylib
  - lz4-c
  - nlohmann_json
  - openmpi
  - pybind11
  - yaml-cpp
  - zlib
  - zstd
  # For the tests
  - catch2 2.*
  - ffmpeg
  - procps-ng
