name: cuda-env
description: Find one whole CUDA installation on the runner, and set it up for the later steps of the job.

inputs:
  version:
    description: The versions to accept, such as "12", "12.4" or ">=12.2,<13". Any, if empty.
    default: ""
  components:
    description: What the installation must have, separated by commas, such as "nvcc,cublas".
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

runs:
  using: composite
  steps:
    - id: ci
      shell: bash
      # Inputs travel in variables: pasted into the script, they could run commands.
      env:
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_COMPONENTS: ${{ inputs.components }}
      run: |
        if ! command -v go >/dev/null; then
          echo "::error title=cuda-env::This action builds cuda-env, and needs Go: put actions/setup-go before it."
          exit 1
        fi
        # The job's own settings for Go are meant for its own code.
        GOTOOLCHAIN=auto GOFLAGS='' GOOS='' GOARCH='' GOWORK=off CGO_ENABLED=0 \
          go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/cuda-env/" ./cmd/cuda-env
        echo "$RUNNER_TEMP/cuda-env" >>"$GITHUB_PATH"
        "$RUNNER_TEMP/cuda-env/cuda-env" ci --provider github \
          ${INPUT_VERSION:+"--cuda=$INPUT_VERSION"} ${INPUT_COMPONENTS:+"--require=$INPUT_COMPONENTS"}
