name: dsh-conform
description: Checks that a DSH plugin keeps its safety promises, and writes the report to the job's summary
inputs:
  folder:
    description: The plugin's folder
    default: .
  arguments:
    description: More arguments for `dsh-conform check`, quoted as in a shell. Paths start in the plugin's folder
    default: ""

runs:
  using: composite
  steps:
    - name: Name this version
      id: version
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sources=(Cargo.lock Cargo.toml guard harness scenarios)
        hash=$(find "${sources[@]}" -type f -print0 | sort -z | xargs -0 cat | git hash-object --stdin)
        echo "hash=$hash" >>"$GITHUB_OUTPUT"

    # The one-step cache action saves nothing when a job fails, and a check that fails is normal.
    - name: Restore the program and its hosts
      id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/dsh-conform
        key: dsh-conform-${{ runner.os }}-${{ runner.arch }}-${{ steps.version.outputs.hash }}-${{ github.job }}

    - name: Build the program
      id: built
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cargo install --locked --path "$GITHUB_ACTION_PATH/harness" \
          --root "$RUNNER_TEMP/dsh-conform" --target-dir "$RUNNER_TEMP/dsh-conform-build"

    - name: Allow the user namespaces that containment needs
      if: runner.os == 'Linux'
      shell: bash
      run: |
        limit=kernel.apparmor_restrict_unprivileged_userns
        if [ "$(sysctl --ignore --values "$limit")" = 1 ]; then sudo sysctl "$limit=0"; fi

    - name: Check the plugin
      shell: bash
      working-directory: ${{ inputs.folder }}
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        DSH_CONFORM_CACHE: ${{ runner.temp }}/dsh-conform/hosts
      run: bash "$GITHUB_ACTION_PATH/packaging/action/check" "$RUNNER_TEMP/dsh-conform/bin/dsh-conform"

    - name: Save the program and its hosts
      if: ${{ !cancelled() && steps.built.outcome == 'success' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/dsh-conform
        key: ${{ steps.cache.outputs.cache-primary-key }}
