name: Build
on: [push, pull_request]

jobs:
  build:
    runs-on: ubuntu-latest # It has Go and gcc, and no CUDA.
    strategy:
      matrix:
        cuda: ["12.4", "13.0"]
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true # The directory cudaenv is one.
      - id: cuda
        uses: ./cudaenv
        with:
          version: ${{ matrix.cuda }}
          components: nvcc,cudart
      - run: nvcc kernel.cu -o kernel
      - run: echo "Built with CUDA $VERSION in $ROOT"
        env:
          VERSION: ${{ steps.cuda.outputs.version }}
          ROOT: ${{ steps.cuda.outputs.root }}
