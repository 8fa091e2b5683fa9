# The conda package, with the command and the Python module:
#   rattler-build build --recipe packaging/recipe.yaml --channel conda-forge
# variants.yaml has the versions of Python and CUDA.
context:
  version: 0.1.0
  has_cuda: ${{ cuda_compiler_version != "None" }}

package:
  name: phaseline
  version: ${{ version }}

source:
  path: ..

build:
  number: 0
  string: ${{ "cuda" if has_cuda else "cpu" }}_py${{ python | version_to_buildstring }}h${{ hash }}_0
  skip: not linux
  script:
    env:
      CMAKE_GENERATOR: Ninja # Make would use one core.
      CUDAARCHS: ${{ env.get("CUDAARCHS", default="75-real;80-real;90-real;100-real;120") }}
    content: >-
      python -m pip install . --no-deps --no-build-isolation --verbose
      --config-settings cmake.define.PHASELINE_CUDA=${{ "ON" if has_cuda else "OFF" }}
      --config-settings cmake.define.PHASELINE_MPI=ON

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - if: has_cuda
      then: ${{ compiler("cuda") }}
    - cmake >=3.25
    - ninja
    - pkg-config
  host:
    - python
    - pip
    - scikit-build-core >=0.10
    - pybind11
    - blosc
    - cli11
    - dlpack
    - eigen
    - fftw
    - glib
    - hdf5
    - libboost-headers
    - libdeflate
    - libgsf
    - liblzf
    - libpng
    - libtiff
    - libunistring
    - libxml2-devel
    - libxraylib
    - lz4-c
    - nlohmann_json
    - openmpi
    - yaml-cpp
    - zlib
    - zstd
    - if: has_cuda
      then:
        - cuda-version ${{ cuda_compiler_version }}.*
        - cuda-cudart-static
        - libcufft-dev
  run:
    - python
    - numpy >=1.22
    - libgsf
    - liblzf

tests:
  - python:
      imports: [phaseline]
  - script:
      - phaseline simulate "$PREFIX/share/phaseline/configs/sphere.yaml" -o sphere
      - phaseline validate sphere/experiment.yaml -o error --max-rmse 0.5um

about:
  summary: X-ray phase-contrast simulation and reconstruction
