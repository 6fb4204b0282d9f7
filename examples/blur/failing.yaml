# Two ways not to pass. The first entry has only an sm_80 cubin, which builds cleanly and cannot run on
# Hopper. The second also asks for a Volta GPU; where there is none, its run is incomplete.
version: 1
project: blur

cuda: 12.4
pools: [hopper]
queue_timeout: 1m

build:
  run: cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build
  artifacts: [build/selftest]

test:
  run: build/selftest

matrix:
  - name: ampere-only
    archs: sm_80
  - name: with-volta
    archs: 7.0 9.0+PTX
    pools: [volta, hopper]
