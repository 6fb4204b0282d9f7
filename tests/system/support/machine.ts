// Runs a script in a virtual machine that has Debian's kernel. It sees this machine's files, and keeps its own
// changes to them in memory.

import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cache, findProgram, run } from "./shell";

const kernel = join(cache, "kernel");
const moduleFolders = ["drivers/virtio", "net/9p", "fs/9p", "fs/netfs", "fs/fscache", "fs/overlayfs"];

export const hasKernel = existsSync(join(kernel, "boot"));

const mountRoot = `#!/bin/busybox sh
/bin/busybox --install -s /bin
depmod && modprobe -a virtio_pci 9pnet_virtio 9p overlay
mkdir -p /host /changes /root
mount -t 9p -o ro,trans=virtio,version=9p2000.L,msize=512000,cache=loose host /host
mount -t tmpfs changes /changes && mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /root
mount -t tmpfs tmp /root/tmp
cp /script /bin/busybox /root
`;

const runScript = `/bin/sh -c 'bash -ex /script; echo "exit code $?"; /busybox poweroff -f'`;

/** Runs a bash script as root, with no cgroups mounted, and returns the output of the machine's console. */
export function runInMachine(script: string) {
  return boot(
    `mount -t proc proc /root/proc
mount -t sysfs sys /root/sys
mount -t devtmpfs dev /root/dev
ln -s /proc/self/fd /root/dev/fd
ip link set lo up
exec switch_root /root ${runScript}`,
    script,
  );
}

/** Like runInMachine(), but systemd starts the script. The services that are enabled here do not start. */
export function runUnderSystemd(script: string) {
  return boot(
    `cd /root && rm -rf etc/fstab etc/systemd/system && mkdir etc/systemd/system
# If these tests run in a container, hide that from systemd, which would otherwise not share its mounts.
rm -f .dockerenv
cat >etc/systemd/system/script.service <<'END'
[Service]
ExecStart=${runScript.replace("$", () => "$$")}
StandardOutput=tty
END
exec switch_root /root /lib/systemd/systemd --unit=script.service --show-status=no`,
    script,
  );
}

/** Boots the machine. `init` ends the work of the initramfs, in which the new root is mounted on /root. */
function boot(init: string, script: string) {
  const folder = mkdtempSync(join(tmpdir(), "gpumatrix-machine-"));
  const files = join(folder, "files");
  const image = readdirSync(join(kernel, "boot")).find((name) => name.startsWith("vmlinuz-")) ?? "";
  const modules = join("lib/modules", image.slice("vmlinuz-".length), "kernel");
  for (const path of moduleFolders.map((name) => join(modules, name))) {
    for (const source of [join(kernel, path), join(kernel, "usr", path)].filter(existsSync)) {
      cpSync(source, join(files, path), { recursive: true });
    }
  }
  cpSync(findProgram("busybox"), join(files, "bin/busybox"), { dereference: true });
  writeFileSync(join(files, "init"), `${mountRoot}${init}\n`, { mode: 0o755 });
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
