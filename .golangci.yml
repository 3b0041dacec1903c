version: "2"

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # The command's output is buffered and keeps its first error, which is checked once, at the end.
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    rules:
      # Closing what was only read loses nothing.
      - linters: [errcheck]
        source: "defer .*\\.Close\\(\\)"
      # Only the assembly for linux/amd64 uses these fields.
      - linters: [unused]
        path: internal/native/(cu/route|opencl/launch)
        text: " (current|functions|launchFunctions) is unused"

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
