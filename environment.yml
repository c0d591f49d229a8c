# All that a build needs, with no root: see docs/installing.md.
name: winnow
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - git
  - gxx_linux-64=14
  - cmake
  - ninja
  - make
  - ccache
  - pkg-config
  - cli11
  - libabseil
  - libcurl
  - libhwy
  - librsvg
  - libutf8proc
  - nlohmann_json
  - oniguruma
  - openssl
  - yaml-cpp
  - zlib
  # The CUDA of PyTorch's wheel. Without these lines the build is for the CPU only.
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-dev
  - libcublas-dev
  - pip:
      - torch==2.11.0
      - pyarrow==27.0.0
