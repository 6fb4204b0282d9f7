// Runs a script in a virtual machine that has Debian's kernel, and sees this machine's files read-only.

import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cache, findProgram, run } from "./shell";

const kernel = join(cache, "kernel");
const moduleFolders = ["drivers/virtio", "net/9p", "fs/9p", "fs/netfs", "fs/fscache"];

export const hasKernel = existsSync(join(kernel, "boot"));

const init = `#!/bin/busybox sh
/bin/busybox --install -s /bin
depmod && modprobe -a virtio_pci 9pnet_virtio 9p
mount -t 9p -o ro,trans=virtio,version=9p2000.L,msize=512000,cache=loose host /root
mount -t proc proc /root/proc
mount -t sysfs sys /root/sys
mount -t devtmpfs dev /root/dev
mount -t tmpfs tmp /root/tmp
ln -s /proc/self/fd /root/dev/fd
ip link set lo up
cp /script /bin/busybox /root/tmp
exec switch_root /root /bin/sh -c 'bash -ex /tmp/script; echo "exit code $?"; /tmp/busybox poweroff -f'
`;

/** Runs a bash script as root, with no cgroups mounted, and returns the output of the machine's console. */
export function runInMachine(script: string) {
  const folder = mkdtempSync(join(tmpdir(), "gpumatrix-machine-"));
  const files = join(folder, "files");
  const image = readdirSync(join(kernel, "boot")).find((name) => name.startsWith("vmlinuz-")) ?? "";
  const modules = join("lib/modules", image.slice("vmlinuz-".length), "kernel");
  for (const path of moduleFolders.map((name) => join(modules, name))) {
    for (const source of [join(kernel, path), join(kernel, "usr", path)].filter(existsSync)) {
      cpSync(source, join(files, path), { recursive: true });
    }
  }
  mkdirSync(join(files, "root"));
  cpSync(findProgram("busybox"), join(files, "bin/busybox"), { dereference: true });
  writeFileSync(join(files, "init"), init, { mode: 0o755 });
  writeFileSync(join(files, "script"), `export PATH=/usr/sbin:/usr/bin HOME=/tmp\n${script}\n`);
  try {
    run(["sh", "-c", "find . | cpio --quiet -o -H newc >../initrd"], { cwd: files });
    return run([
      ..."qemu-system-x86_64 -cpu max -smp 2 -m 2G -nographic -no-reboot -nic none".split(" "),
      ...["-kernel", join(kernel, "boot", image), "-initrd", join(folder, "initrd")],
      ...["-append", "console=ttyS0 loglevel=1 panic=-1 mitigations=off"],
      ...["-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"],
    ]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
