// Tests the limits of jobs under each version of cgroups. A machine has only one of them, so these tests use a
// virtual machine.

import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { program, root } from "./support/farm";
import { hasKernel, runInMachine } from "./support/machine";

test.skip(!hasKernel, "there is no kernel to boot; scripts/test --full fetches one on Debian for x86_64");

const mountV2 = "mount -t cgroup2 -o nsdelegate none /sys/fs/cgroup";
const mountV1 = `mount -t tmpfs none /sys/fs/cgroup
for names in memory pids cpu,cpuacct; do
  mkdir /sys/fs/cgroup/$names && mount -t cgroup -o $names none /sys/fs/cgroup/$names
done
ln -s cpu,cpuacct /sys/fs/cgroup/cpu`;

for (const [version, mount] of [mountV1, mountV2].entries()) {
  test(`the limits of jobs hold under cgroups v${version + 1}`, () => {
    const output = runInMachine(`${mount}
${join(root, "build/tests/e2e_tests")} --gtest_filter='LimitsTest.*' --gtest_color=no`);
    expect(output).toContain("exit code 0\r");
    expect(output).toContain("[  PASSED  ] 4 tests");
  });
}

test("an ordinary user can enforce limits in a delegated cgroup, unless other processes are in it", () => {
  const output = runInMachine(`${mountV2}
echo +memory +cpu +pids >/sys/fs/cgroup/cgroup.subtree_control
cp ${program} /tmp/gpumatrix && cd /tmp && mkdir project
echo '{cuda: none, build: {memory: 100M, run: dd if=/dev/zero of=/dev/null bs=200M count=1}}' >project/gpumatrix.yaml
# Like systemd's Delegate=yes, this gives a new cgroup to a user, and runs a command there.
delegate() (
  cd /sys/fs/cgroup && mkdir $1 && chown nobody $1 $1/cgroup.{procs,subtree_control,threads}
  echo 0 >$1/cgroup.procs && cd /tmp && shift
  exec setpriv --reuid nobody --regid nogroup --clear-groups "$@"
)
delegate alone ./gpumatrix run --no-search project || true
delegate shared sh -c './gpumatrix doctor --no-search; true'
echo "$(find /sys/fs/cgroup -name 'gpumatrix-job-*' | wc -l) cgroups are left"`);
  expect(output).toContain("exceeded its memory limit of 100.0 MB");
  expect(output).toMatch(
    /warning.*limits on memory, cpus and processes would not be enforced: other processes/,
  );
  expect(output).toContain("\n0 cgroups are left");
});
