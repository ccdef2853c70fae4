name: dsh-conform
on: [push, pull_request]
permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          path: plugin
          persist-credentials: false
      # If the plugin must be built, build it here.

      - if: vars.DSH_CONFORM_REPOSITORY == ''
        run: |
          echo "::error::Set the variable DSH_CONFORM_REPOSITORY to the owner/name of dsh-conform's repository"
          exit 1
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.DSH_CONFORM_REPOSITORY }}
          # A tag or a commit. Without it, you get the newest.
          ref: ${{ vars.DSH_CONFORM_REF }}
          path: dsh-conform
          persist-credentials: false
      - uses: ./dsh-conform
        with:
          folder: PLUGIN_FOLDER
          # arguments: --strict --baseline baseline.toml
