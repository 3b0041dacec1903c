name: cuda-env
description: Find or install one complete CUDA toolkit, and set it up for the later steps of the job.

inputs:
  version:
    description: The versions to accept, such as "12", "12.4" or ">=12.2,<13". If empty, that of .cuda-version, or any.
    default: ""
  components:
    description: What the installation must have, separated by commas, such as "nvcc,cublas-dev,gxx".
    default: ""
  install:
    description: >-
      Whether to install a toolkit if the runner has none that fits, which accepts NVIDIA's licence:
      true, false, or auto, which does so if there is a version or a .cuda-version, and no root.
    default: auto
  from:
    description: Where to install from, nvidia or conda-forge. The second needs micromamba, mamba or conda on PATH.
    default: ""
  root:
    description: Use the installation in this directory, and no other.
    default: ""
  gpu:
    description: The GPUs to build for, such as "8.6,9.0+PTX". It sets CUDAARCHS and TORCH_CUDA_ARCH_LIST.
    default: ""

outputs:
  root:
    description: The root of the installation.
    value: ${{ steps.ci.outputs.root }}
  version:
    description: Its version, such as "12.4".
    value: ${{ steps.ci.outputs.version }}
  nvcc:
    description: Its compiler. Empty if it has none.
    value: ${{ steps.ci.outputs.nvcc }}

# The scripts get inputs through variables: pasted into a script, an input could run commands.
runs:
  using: composite
  steps:
    - id: prepare
      shell: bash
      env:
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_COMPONENTS: ${{ inputs.components }}
        INPUT_INSTALL: ${{ inputs.install }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_ROOT: ${{ inputs.root }}
        INPUT_GPU: ${{ inputs.gpu }}
      run: |
        fail() { echo "::error title=cuda-env::$1"; exit 1; }
        dir=$PWD
        until [ -f "$dir/.cuda-version" ] || [ -z "$dir" ]; do dir=${dir%/*}; done
        pin='' lock=''
        if [ -f "$dir/.cuda-version" ]; then pin=$(cksum <"$dir/.cuda-version"); fi
        if [ -f "$dir/cuda-env.lock" ]; then lock=$(cksum <"$dir/cuda-env.lock"); fi

        case $(printf %s "${INPUT_INSTALL:-auto}" | tr '[:upper:]' '[:lower:]') in
          true) install=true ;;
          false) install= ;;
          auto) if [ -z "$INPUT_ROOT" ] && [ -n "$INPUT_VERSION$pin" ]; then install=true; else install=; fi ;;
          *) fail "The input install must be true, false or auto." ;;
        esac
        echo "install=$install" >>"$GITHUB_OUTPUT"

        # A store that the job names is the job's to keep. Otherwise each set of inputs has its own, in the Actions cache.
        if [[ -n $install && (-z ${CUDA_ENV_HOME:-} || $CUDA_ENV_HOME == "$RUNNER_TEMP"/cuda-env-store-*) ]]; then
          key=$(printf '%s\n' "$INPUT_VERSION" "$INPUT_COMPONENTS" "$INPUT_FROM" "$INPUT_GPU" "$pin" "$lock" "${CUDA_ENV_MIRROR:-}" | cksum | tr ' ' -)
          store=$RUNNER_TEMP/cuda-env-store-$key
          echo "CUDA_ENV_HOME=$store" >>"$GITHUB_ENV"
          # An earlier step of this job may have filled it.
          [ -e "$store" ] || printf '%s\n' "store=$store" "key=cuda-env-1-$RUNNER_OS-$RUNNER_ARCH-$key" >>"$GITHUB_OUTPUT"
        fi

        command -v go >/dev/null || fail "This action builds cuda-env, and needs Go: put actions/setup-go before it."
        # The job's own settings for Go are meant for its own code.
        GOTOOLCHAIN=auto GOFLAGS='' GOOS='' GOARCH='' GOWORK=off CGO_ENABLED=0 \
          go build -C "$GITHUB_ACTION_PATH" -trimpath -buildvcs=false -gcflags=all=-dwarf=false -ldflags='-s -w' \
          -o "$RUNNER_TEMP/cuda-env/" ./cmd/cuda-env
        echo "$RUNNER_TEMP/cuda-env" >>"$GITHUB_PATH"

    - id: restore
      if: steps.prepare.outputs.key != ''
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.prepare.outputs.store }}
        key: ${{ steps.prepare.outputs.key }}

    - id: ci
      shell: bash
      env:
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_COMPONENTS: ${{ inputs.components }}
        INPUT_INSTALL: ${{ steps.prepare.outputs.install }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_ROOT: ${{ inputs.root }}
        INPUT_GPU: ${{ inputs.gpu }}
      run: |
        "$RUNNER_TEMP/cuda-env/cuda-env" ci --provider github \
          ${INPUT_VERSION:+"--cuda=$INPUT_VERSION"} ${INPUT_COMPONENTS:+"--require=$INPUT_COMPONENTS"} \
          ${INPUT_ROOT:+"--root=$INPUT_ROOT"} ${INPUT_GPU:+"--gpu=$INPUT_GPU"} \
          ${INPUT_INSTALL:+--install ${INPUT_FROM:+"--from=$INPUT_FROM"}}
        if [ -d "${CUDA_ENV_HOME:-}/toolkits" ]; then echo "stored=true" >>"$GITHUB_OUTPUT"; fi

    # Saving now, and not after the job, keeps the download even if the build fails.
    - id: save
      if: steps.prepare.outputs.key != '' && steps.ci.outputs.stored == 'true' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.prepare.outputs.store }}
        key: ${{ steps.prepare.outputs.key }}
