// Plays the kubelet of every node: runs each scheduled pod's command on this machine, and reports its status.

import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { hopper, toolkit } from "./farm";
import type { Cluster } from "./kubernetes";
import { Daemon } from "./daemon";
import { ada, fakeDriver, type LaunchingFarm } from "./launching";

interface Container {
  name: string;
  image: string;
  command: string[];
  env: { name: string; value?: string; valueFrom?: { secretKeyRef: { name: string; key: string } } }[];
  volumeMounts: { name: string; mountPath: string }[];
  resources: { limits?: Record<string, string> };
}

interface Pod {
  metadata: { name: string; deletionTimestamp?: string };
  spec: { nodeName?: string; containers: Container[] };
  status: { phase: string };
}

const cards: Record<string, string[]> = { plain: [], hopper: [hopper, hopper], ada: [ada] };

/** As NVIDIA's device plugin and GPU feature discovery would show them. */
export const nodes = Object.entries(cards).map(([name, gpus]) => {
  const [major, minor] = gpus[0]?.split("/")[1] ?? [];
  const labels = {
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": process.arch === "arm64" ? "arm64" : "amd64",
    "nvidia.com/gpu.compute.major": major,
    "nvidia.com/gpu.compute.minor": minor,
  };
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name, labels },
    spec: { taints: gpus.length > 0 ? [{ key: "nvidia.com/gpu", effect: "NoSchedule" }] : [] },
    status: { capacity: { cpu: 8, memory: "64Gi", pods: 100, "nvidia.com/gpu": gpus.length } },
  };
});

export class Kubelet {
  /** Each pod as it was when it started. */
  readonly started: Pod[] = [];
  private readonly containers = new Map<string, Daemon>();
  private isStopping = false;
  private readonly loop: Promise<void>;

  constructor(
    private readonly cluster: Cluster,
    private readonly farm: LaunchingFarm,
    private readonly namespace: string,
  ) {
    this.loop = this.keepUp();
  }

  /** Gives nothing for an object that is not there. */
  private async call<Reply>(method: string, path: string, body?: object) {
    const sent = request(`${this.cluster.url}/api/v1/namespaces/${this.namespace}/${path}`, {
      method,
      ca: readFileSync(this.cluster.caFile),
      headers: {
        Authorization: `Bearer ${this.cluster.adminToken}`,
        "Content-Type": "application/strategic-merge-patch+json",
      },
    });
    const [answer] = (await once(sent.end(JSON.stringify(body)), "response")) as [IncomingMessage];
    const reply = await json(answer);
    if (answer.statusCode !== 200 && answer.statusCode !== 404) {
      throw new Error(`${method} ${path}: ${JSON.stringify(reply)}`);
    }
    return answer.statusCode === 200 ? (reply as Reply) : undefined;
  }

  private async keepUp() {
    for (; !this.isStopping; await setTimeout(200)) {
      for (const pod of (await this.call<{ items: Pod[] }>("GET", "pods"))?.items ?? []) {
        await this.tend(pod);
      }
    }
  }

  private async tend(pod: Pod) {
    const { name, deletionTimestamp } = pod.metadata;
    const container = this.containers.get(name);
    if (pod.status.phase === "Running" && container?.hasEnded) {
      const exitCode = container.child.exitCode ?? 137;
      const terminated =
        exitCode === 0 ? { reason: "Completed" } : { reason: "Error", message: container.output };
      await this.report(pod, exitCode === 0 ? "Succeeded" : "Failed", {
        terminated: { exitCode, ...terminated },
      });
    } else if (deletionTimestamp && pod.status.phase === "Running") {
      // As when the grace period is over.
      await container?.stop();
    } else if (deletionTimestamp) {
      await this.call("DELETE", `pods/${name}?gracePeriodSeconds=0`);
    } else if (pod.spec.nodeName && !container) {
      await this.start(pod, pod.spec.nodeName);
    }
  }

  private async start(pod: Pod, node: string) {
    const [{ command, env, volumeMounts, resources }] = pod.spec.containers;
    const gpus = cards[node].slice(0, Number(resources.limits?.["nvidia.com/gpu"] ?? 0));
    // What the worker's image and the container's runtime would give it.
    const variables: NodeJS.ProcessEnv = {
      PATH: `${this.farm.bin}:/usr/bin:/bin`,
      CUDA_HOME: toolkit,
      LD_LIBRARY_PATH: fakeDriver,
      FAKE_GPUS: gpus.join(";"),
    };
    for (const { name, value, valueFrom } of env) {
      variables[name] = valueFrom ? await this.secret(valueFrom.secretKeyRef) : value;
      if (valueFrom && variables[name] === undefined) {
        return this.report(pod, "Pending", { waiting: { reason: "CreateContainerConfigError" } });
      }
    }
    const folder = join(this.farm.folder, pod.metadata.name);
    mkdirSync(folder);
    const words = command.map((word) =>
      volumeMounts.some(({ mountPath }) => mountPath === word) ? join(folder, word) : word,
    );
    this.containers.set(pod.metadata.name, new Daemon(words, join(folder, "log"), variables));
    this.started.push(pod);
    await this.report(pod, "Running", { running: {} });
  }

  private async secret({ name, key }: { name: string; key: string }) {
    const secret = await this.call<{ data: Record<string, string> }>("GET", `secrets/${name}`);
    return secret && atob(secret.data[key]);
  }

  private async report(pod: Pod, phase: string, state: object) {
    const [{ name, image }] = pod.spec.containers;
    await this.call("PATCH", `pods/${pod.metadata.name}/status`, {
      status: { phase, containerStatuses: [{ name, image, state }] },
    });
  }

  async stop() {
    this.isStopping = true;
    await this.loop.finally(() => Promise.all([...this.containers.values()].map((one) => one.stop())));
  }
}
