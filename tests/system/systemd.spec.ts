// Starts the units under a real systemd, in a virtual machine, by following docs/install.md.

import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { program, root } from "./support/farm";
import { hasKernel, runUnderSystemd } from "./support/machine";

test.skip(!hasKernel, "there is no kernel to boot; scripts/test --full fetches one on Debian for x86_64");

test("the units run a farm whose jobs are isolated and limited, also after the worker crashes", () => {
  const output = runUnderSystemd(`trap "journalctl --no-pager --output cat --unit 'gpumatrix-*'" EXIT
cd ${join(root, "docker/systemd")}
install -D -t /etc/gpumatrix *.env && cp *.service /etc/systemd/system && systemd-sysusers $PWD/sysusers.conf
cp ${program} /usr/bin/gpumatrix && cd /tmp
echo GPUMATRIX_FLAGS=--no-search >>/etc/gpumatrix/worker.env
token() {
  setpriv --reuid gpumatrix --regid gpumatrix --clear-groups gpumatrix token create --data /var/lib/gpumatrix --role $1
}
systemctl daemon-reload
systemctl start gpumatrix-server
timeout 90 sh -c 'until test -e /var/lib/gpumatrix/gpumatrix.db-wal; do sleep 1; done'
(umask 077; token worker >/etc/gpumatrix/worker.token)
systemctl start gpumatrix-worker
export GPUMATRIX_TOKEN=$(token submit)

submit() {
  mkdir $1 && echo "{project: $1, cuda: none, build: {memory: $2, run: '$3'}}" >$1/gpumatrix.yaml
  timeout 90 gpumatrix submit --wait $1 2>&1 | cat
}
submit isolated 100M 'test ! -e /run/credentials'
submit first 100M 'dd if=/dev/zero of=/dev/null bs=200M count=1'
systemctl kill --signal KILL --kill-whom main gpumatrix-worker
submit second 120M 'dd if=/dev/zero of=/dev/null bs=200M count=1'
systemctl stop gpumatrix-worker gpumatrix-server`);
  expect(output).toContain("no GPU and no CUDA toolkit, so it can run only jobs that need neither");
  expect(output).toContain("run 1 of isolated: passed");
  expect(output).toContain("exceeded its memory limit of 100.0 MB");
  expect(output).toContain("exceeded its memory limit of 120.0 MB");
  expect(output).toContain("gpumatrix-worker.service: Deactivated successfully");
  expect(output).toContain("gpumatrix-server.service: Deactivated successfully");
  expect(output).toContain("exit code 0\r");
});
