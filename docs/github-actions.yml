# Copy this to .github/workflows/. One job for each driver gates the build, and a last job merges their reports.
name: OpenCL memory

on: [push, pull_request]

permissions:
  contents: read

env:
  # Set this repository variable to the URL of a wheel, or to git+https://...@COMMIT: no package index has the
  # project. Pin it, since a later release may add rules.
  CLMEM: ${{ vars.CLMEM_SOURCE }}

jobs:
  qualify:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        pocl: ["6.0", "7.1"]
    defaults:
      run:
        shell: bash -el {0}  # a login shell, in which the conda environment is active
    steps:
      - uses: actions/checkout@v4  # for baselines and tests of your own
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: opencl
          create-args: python=3.12 pip pocl-cpu=${{ matrix.pocl }}
          cache-environment: true
      - run: pip install "${CLMEM:?set the repository variable CLMEM_SOURCE}"
      - name: Run the suite
        run: |
          export OCL_ICD_VENDORS="$CONDA_PREFIX/etc/OpenCL/vendors"
          pytest --clmem-device=all --clmem-baseline=bundled --clmem-report=report
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report-pocl-${{ matrix.pocl }}
          path: report

  summary:
    needs: qualify
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "${CLMEM:?set the repository variable CLMEM_SOURCE}"
      - uses: actions/download-artifact@v4
        with:
          pattern: report-*
          path: runs
      - name: Merge the reports
        run: |
          shopt -s globstar
          clmem report runs/**/report.json >> "$GITHUB_STEP_SUMMARY"
          clmem report runs/**/report.json -o merged.html
      - uses: actions/upload-artifact@v4
        with:
          name: merged-report
          path: merged.html
