#!/usr/bin/env bash
# Runs on a staged machine: checks.sh KIND [OPTION VERSION DIRECTORY]...
set -euo pipefail
scratch=$(dirname "$0")
export PATH=$PATH:$scratch/bin GOCACHE=$scratch/go-cache GOTOOLCHAIN=local CGO_ENABLED=1
cp -r "$scratch/project" ~/project
cd ~/project

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# uses WHAT COMMAND...: the program has $version's headers, and loads its library from $directory.
uses() {
  local report
  report=$("${@:2}") || fail "$1 does not run"
  [[ $report == "$version $directory"* ]] || fail "$1: want $version from $directory, got $report"
  echo "  $1: $report"
}

quietly() {
  "$@" >log 2>&1 || { cat log >&2; fail "$*"; }
}

state() { env | grep -Ev '^(_|OLDPWD|SHLVL)=' | sort; }

same() {
  diff <(echo "$2") <(state) || fail "$1"
}

check_exports() {
  while [ $# -gt 0 ]; do
    version=$2 directory=$3
    eval "$(cuda-env "$1" 2>warnings)"
    [ ! -s warnings ] || fail "a warning: $(cat warnings)"
    quietly nvcc -cudart shared kernel.cu -o kernel
    uses nvcc ./kernel
    gcc app.c -lcudart -o app
    uses gcc ./app
    go build -C cgo -o app
    uses cgo cgo/app
    quietly cmake --fresh -B build
    quietly cmake --build build --clean-first
    uses cmake build/app
    shift 3
  done
}

# Every build system, with nothing but the exports.
# shellcheck disable=SC2046,SC2086 # Flags are meant to be split.
check_builds() {
  version=$2 directory=$3
  local bare start headers
  if [ -n "${ACTIVATE-}" ]; then
    set +u # micromamba's shell function and the packages' scripts read variables that are not set.
    eval "$(micromamba shell hook --shell bash)"
    bare=$PATH
    micromamba activate "$ACTIVATE"
    [[ $LDFLAGS == *"$ACTIVATE/targets"* ]] || fail "cuda-nvcc's activation script has not run"
  fi
  start=$(state)
  eval "$(cuda-env "$1" 2>warnings)"
  ! grep -v "LDFLAGS has .*${ACTIVATE-none}/lib," warnings || fail "a warning" # conda's lib is a general directory.
  headers=$(cuda-env flags nvrtc)

  quietly make -f Makefile.plain
  uses make ./app
  uses "make, nvrtc" ./jit $headers
  [[ $(ldd driver) != *stubs* ]] || fail "a stub can be loaded"

  if [[ $(command -v nvcc) == "$CUDA_HOME/bin/nvcc" ]]; then
    quietly cmake -B build -G Ninja -DLANGUAGE=ON
    quietly cmake --build build
    uses "cmake, the CUDA language" build/kernel
  else
    [[ $1 == */cuda_runtime ]] || fail "nvcc is $(command -v nvcc)" # Only the wheels of CUDA 12 have none.
    quietly cmake -B build -G Ninja
    quietly cmake --build build
  fi
  uses cmake build/app
  uses "cmake, nvrtc" build/jit $headers

  quietly meson setup meson
  quietly ninja -C meson
  uses meson meson/app
  uses "meson, nvrtc" meson/jit $headers

  if [ "$directory" != "${VIRTUAL_ENV-}" ]; then # Wheels have no .pc files.
    quietly "${CC:-cc}" ${CFLAGS-} ${LDFLAGS-} app.c $(pkg-config --cflags --libs "cudart-$version") -o app
    uses pkg-config ./app
  fi

  quietly go build -C cgo -o app
  uses cgo cgo/app

  if [ -n "${ACTIVATE-}" ]; then
    ( # Leave the environment first, and undo the exports afterwards.
      micromamba deactivate
      eval "$(cuda-env --unset)"
      [ "$PATH" = "$bare" ] || fail "PATH was $bare and is $PATH"
      [ -z "${CFLAGS-}${LDFLAGS-}${NVCC_PREPEND_FLAGS-}" ] || fail "--unset revived conda's flags: $(env | grep FLAGS=)"
    )
  fi
  eval "$(cuda-env --unset)"
  same "--unset does not restore the start" "$start"
}

# shellcheck disable=SC2046 # Flags are meant to be split.
check_flags() {
  local option=$1
  version=$2 directory=$3
  flags() { cuda-env "$option" --quiet flags "$@"; }

  gcc $(flags cflags) app.c $(flags ldflags) -o app
  uses ldflags env -i ./app
  uses "ldflags, under the machine's LD_LIBRARY_PATH" ./app
  gcc $(flags cflags) jit.c $(flags ldflags nvrtc cudart) -o jit
  uses "ldflags nvrtc" env -i ./jit $(flags nvrtc)

  # Wheels have no stub, so there the driver comes from the toolkit beside them.
  gcc $(flags cflags) driver.c $(flags ldflags cuda) -o driver
  readelf -d driver >dynamic
  grep -q 'NEEDED.*libcuda\.so\.1' dynamic || fail "the driver is not linked"
  ! grep 'PATH.*stubs' dynamic || fail "a stub is on the rpath"

  eval "$(flags cgo) go build -C cgo -tags flags -o app"
  uses cgo env -i cgo/app

  local nvcc
  if ! nvcc=$(cuda-env "$option" --quiet which nvcc 2>/dev/null); then
    ! flags cmake >/dev/null 2>&1 || fail "CMake would take another toolkit's nvcc"
    ! flags clang >/dev/null 2>&1 || fail "clang would take another toolkit's tools"
    return
  fi
  quietly "$nvcc" $(flags cflags) -cudart none kernel.cu $(flags ldflags) -o kernel
  uses nvcc env -i ./kernel

  if [ -n "${CPATH-}" ]; then
    [[ $(cuda-env "$option" flags cmake 2>&1) == *"warning: CPATH"* ]] || fail "no warning that CPATH beats CMake's -isystem"
    unset CPATH
  fi
  quietly cmake -B build $(flags cmake)
  quietly cmake --build build
  uses cmake env -i build/app
  uses "cmake, nvrtc" env -i build/jit $(flags nvrtc)
  # CMake tests a CUDA compiler with the static runtime, which only some of these machines have.
  if flags ldflags cudart_static >/dev/null 2>&1; then
    quietly cmake -B language -DLANGUAGE=ON $(flags cmake)
    quietly cmake --build language --target kernel
    uses "cmake, the CUDA language" env -i language/kernel
  fi

  # clang's own wrapper includes a header of cuRAND, which these toolkits lack. Nor does it know CUDA 13.
  if [ "$version" != 13.0 ]; then
    mkdir curand && touch curand/curand_mtgp32_kernel.h
    echo '__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
      static_assert(CUDART_VERSION / 1000 == '"${version%.*}"' && CUDART_VERSION % 1000 / 10 == '"${version#*.}"', "");' >clang.cu
    quietly clang++-19 $(flags clang) -Icurand --cuda-gpu-arch=sm_80 -c clang.cu
    echo "  clang: compiled"
  fi
}

check_addon() {
  local first
  version=$2 directory=$3
  eval "$(cuda-env "$1" --require cudnn-dev 2>warnings)"
  [ ! -s warnings ] || fail "a warning: $(cat warnings)"
  first=$(state)
  eval "$(cuda-env "$1" --require cudnn-dev)"
  same "twice is not once" "$first"
  gcc -include cudnn.h app.c -Wl,--no-as-needed -lcudnn -lcudart -lnvrtc -o app
  uses gcc ./app
  echo 'int main(void) { return cudnnGetCudartVersion() != 12000; }' | gcc -include cudnn.h -xc - -lcudnn -o dnn
  ./dnn || fail "another cuDNN is loaded"
}

check_switch() {
  local start first
  start=$(state)
  eval "$(cuda-env --quiet --cuda 12.4)"
  first=$(state)
  eval "$(cuda-env --quiet --cuda 12.4)"
  same "twice is not once" "$first"
  eval "$(cuda-env --quiet)"
  same "a bare cuda-env finds another installation" "$first"
  eval "$(cuda-env --quiet --cuda 13.0)"
  nvcc --version | grep 'release 13\.0' >/dev/null || fail "no switch to 13.0"
  eval "$(cuda-env --quiet --cuda 12.4)"
  same "12.4, 13.0, 12.4 is not 12.4" "$first"
  eval "$(cuda-env --quiet --cuda 13.0)"
  PATH=/mine/first:$PATH:/mine/last
  eval "$(cuda-env env --unset)"
  [[ $PATH == /mine/first:*:/mine/last ]] || fail "--unset lost the user's entries: $PATH"
  PATH=${PATH#/mine/first:} && PATH=${PATH%:/mine/last}
  same "--unset does not restore the start" "$start"
}

check_nothing() {
  for shell in dash bash zsh; do
    # shellcheck disable=SC2016
    ! $shell -c 'set -e; eval "$(cuda-env)"; echo reached' >out 2>err || fail "$shell went on"
    [ ! -s out ] || fail "$shell printed $(cat out)"
    grep -q CUDA_BIN_PATH err || fail "$shell showed no error"
  done
  # shellcheck disable=SC2046
  ! gcc $(cuda-env flags cflags 2>/dev/null) -E -x c /dev/null >/dev/null 2>&1 || fail "gcc went on without flags"
}

# recipe HEADING: the first block of code under that heading of the docs.
recipe() {
  awk -v heading="## $1" '$0 == heading { found = 1 } found && /^```/ { if (inside++) exit; next } inside' "$scratch/recipes.md" | grep .
}

check_recipes() {
  version=$2 directory=$3
  (
    eval "$(recipe 'A shell profile')"
    [[ $(command -v nvcc) == /usr/local/cuda*/bin/nvcc && -z ${LD_LIBRARY_PATH-} ]] || fail "the profile"
  )
  recipe direnv >.envrc
  echo 12.4 >.cuda-version
  direnv allow
  direnv exec . gcc app.c -lcudart -o app
  uses direnv direnv exec . ./app
  rm app
  ( # `direnv export` is what its hook runs at each prompt.
    eval "$(direnv export bash 2>/dev/null)"
    echo 13.0 >.cuda-version && touch -d '+2 seconds' .cuda-version
    eval "$(direnv export bash 2>/dev/null)"
    nvcc --version | grep 'release 13\.0' >/dev/null || fail "direnv does not follow the pin"
    [ -z "$(direnv export bash 2>/dev/null)" ] || fail "direnv reloads for no reason"
    echo damaged >cuda-env.lock
    [[ $(direnv export bash 2>&1) == *cuda-env.lock* ]] || fail "direnv does not follow the lock"
    rm cuda-env.lock
  )
  echo 12.4 >.cuda-version

  # These toolkits lack cuRAND, so an empty file stands in for the header that clang includes.
  mkdir curand && touch curand/curand_mtgp32_kernel.h
  quietly bash -ec "$(recipe clangd)"
  echo '__device__ inline unsigned lane() { return threadIdx.x % warpSize; }' >lane.cuh
  printf '#include "lane.cuh"\n__global__ void k(unsigned *x) { *x = lane(); }\nint main() { k<<<1, 1>>>(0); }\n' >lane.cu
  echo '[{"directory": "'"$PWD"'", "file": "lane.cu",
    "command": "nvcc -forward-unknown-to-host-compiler --generate-code=arch=compute_52,code=sm_52 -x cu -c lane.cu"}]' >compile_commands.json
  for file in lane.cu lane.cuh; do
    quietly env CPATH="$PWD/curand" clangd-19 --check=$file --check-locations=false
  done
  rm .cuda-version

  recipe Make >Makefile
  quietly make app
  uses make env -i ./app
  ! make -B app CUDA=99 >/dev/null 2>&1 || fail "make went on without a toolkit"

  quietly bash -ec "$(recipe CMake)"
  uses cmake env -i build/app
  uses cgo env -C cgo bash -ec "$(recipe cgo)"

  # No engine runs here: this is the command of the Dockerfile's RUN line.
  quietly sh -c "$(recipe 'A Dockerfile' | sed -n 's/^RUN \(cuda-env exec\)/\1/p' | grep .)"
  [ -x kernel ] || fail "the Dockerfile's command built nothing"
}

"check_$1" "${@:2}"
