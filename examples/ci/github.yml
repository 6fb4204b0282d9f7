# Copy this file to .github/workflows/gpumatrix.yml, and set these in the repository's settings:
#   GPUMATRIX_URL     a variable: the download URL of your x86_64 gpumatrix binary
#   GPUMATRIX_SERVER  a variable: your server's URL
#   GPUMATRIX_TOKEN   a secret: a token with the role 'submit'
name: gpumatrix

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  gpumatrix:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - name: Download gpumatrix
        env:
          GPUMATRIX_URL: ${{ vars.GPUMATRIX_URL }}
        run: |
          curl -fsSL --retry 3 --create-dirs -o "$RUNNER_TEMP/bin/gpumatrix" "$GPUMATRIX_URL"
          chmod +x "$RUNNER_TEMP/bin/gpumatrix"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"

      - name: Check the matrix
        run: gpumatrix check # if the matrix uses the server's named pools, add --config FILE

      # A pull request from a fork gets no secrets, so this step fails for it instead of passing untested.
      # To test such pull requests, see github-forks.yml.
      - name: Build and test
        env:
          GPUMATRIX_SERVER: ${{ vars.GPUMATRIX_SERVER }}
          GPUMATRIX_TOKEN: ${{ secrets.GPUMATRIX_TOKEN }}
        # exec lets gpumatrix receive the signal when this job is cancelled, so that it cancels the run too.
        run: exec gpumatrix submit --wait --junit "$RUNNER_TEMP/junit.xml"

      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: gpumatrix-junit
          path: ${{ runner.temp }}/junit.xml
          if-no-files-found: ignore
