# Tests pull requests from forks. Use it next to github.yml, copy it to .github/workflows/gpumatrix-forks.yml, and
# create the environment 'gpumatrix-forks' in the repository's settings, with required reviewers and this secret:
#   GPUMATRIX_FORK_TOKEN  a token from: gpumatrix token create --role submit --project NAME --untrusted
#
# This job has a secret, so no step may run the fork's code, or read its settings from the fork's files.
name: gpumatrix-forks

on: pull_request_target

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  gpumatrix-fork:
    if: github.event.pull_request.head.repo.full_name != github.repository
    runs-on: ubuntu-24.04
    environment: gpumatrix-forks
    steps:
      - name: Check out our own matrix
        uses: actions/checkout@v7
        with:
          persist-credentials: false

      # Name the commit and not the branch, so that a push after the approval does not change what is tested.
      - name: Check out the pull request
        uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          path: fork
          allow-unsafe-pr-checkout: true # The files are only archived here.
          persist-credentials: false

      - name: Download gpumatrix
        env:
          GPUMATRIX_URL: ${{ vars.GPUMATRIX_URL }}
        run: |
          curl -fsSL --retry 3 --create-dirs -o "$RUNNER_TEMP/bin/gpumatrix" "$GPUMATRIX_URL"
          chmod +x "$RUNNER_TEMP/bin/gpumatrix"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"

      - name: Build and test
        env:
          GPUMATRIX_SERVER: ${{ vars.GPUMATRIX_SERVER }}
          GPUMATRIX_TOKEN: ${{ secrets.GPUMATRIX_FORK_TOKEN }}
        run: exec gpumatrix submit gpumatrix.yaml --source fork --untrusted --wait
