// Our manifests, and workers that the server launches, on a real control plane. The test plays the kubelet.

import { parse } from "yaml";
import { compile, expect } from "./support/farm";
import { type Cluster, manifests, namespace, test } from "./support/kubernetes";
import { type LaunchingFarm, missingOf } from "./support/launching";

const programs = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "bwrap"];
const missing = missingOf(...programs);
test.skip(missing !== "", `not on PATH: ${missing}; scripts/test --full gets them with micromamba`);

const own = "--namespace=gpumatrix";

function builders(cluster: Cluster, farm: LaunchingFarm, max: number, keys = {}) {
  return [{ name: "cpu", builds: true, launch: cluster.launch(farm, max, keys) }];
}

test("the manifests are accepted, and their pods meet the restricted standard", async ({ cluster }) => {
  const strictly = ["--validate=strict", "--warnings-as-errors"];
  expect(cluster.attempt("apply", "--kustomize", manifests, ...strictly)).toMatchObject({
    status: 0,
    err: "",
  });

  const pods = (name: string) => cluster.list("pods", own, `--selector=app.kubernetes.io/name=${name}`);
  await expect
    .poll(() => pods("gpumatrix-server"))
    .toMatchObject([{ spec: { serviceAccountName: "gpumatrix" } }]);
  expect(pods("gpumatrix-worker")).toEqual([]);
  cluster.kubectl("label", "node", "ada", "gpumatrix/worker=true");
  await expect.poll(() => pods("gpumatrix-worker")).toMatchObject([{ spec: { nodeName: "ada" } }]);

  // It would keep that card from the other tests.
  cluster.kubectl("delete", "daemonset", "gpumatrix-worker", own, "--cascade=orphan");
  cluster.kubectl("delete", "pod", pods("gpumatrix-worker")[0].metadata.name, own, "--force");
});

test("the server's account is refused what it does not need", ({ cluster }) => {
  const ask = (words: string) => cluster.attempt(`--token=${cluster.accountToken}`, ...words.split(" "));
  expect(ask("get jobs,pods,events").status).toBe(0);
  for (const words of [
    "get secrets",
    "get secret any",
    "delete secret any",
    "run any --image=any",
    "delete pod any",
    "get nodes",
    "get jobs --all-namespaces",
    `get secrets ${own}`,
    `create job any --image=any ${own}`,
    "create job any --image=any --namespace=default",
    "create secret generic any --namespace=default",
  ]) {
    expect(ask(words).err, words).toMatch(/User "system:serviceaccount:gpumatrix:gpumatrix" cannot/);
  }
});

test("with no worker, a matrix is built, placed by GPU labels, and cleared away", async ({
  cluster,
  farm,
  kubelet,
}) => {
  await farm.serve([
    ...builders(cluster, farm, 1),
    { name: "l4", gpu: "sm_89", launch: cluster.launch(farm, 1) },
    { name: "pair", gpu: "sm_90", count: 2, launch: cluster.launch(farm, 1) },
  ]);
  await farm.expectPlacedByGpu();
  await cluster.expectEmpty();
  expect(kubelet.started.map((pod) => pod.spec.nodeName).sort()).toEqual(["ada", "hopper", "plain"]);
});

test("a Job has its GPUs, nodes, tolerations and template, and its token in a Secret", async ({
  cluster,
  farm,
  kubelet,
}) => {
  const launch = cluster.launch(farm, 1, {
    time: "2h",
    node_selector: { rack: 7, "kubernetes.io/os": null },
    tolerations: [{ key: "spot", operator: "Exists" }],
    template: {
      metadata: { labels: { team: "vision" } },
      spec: {
        restartPolicy: "OnFailure",
        containers: [
          { name: "worker", env: [{ name: "EXTRA", value: "1" }], resources: { limits: { memory: "4Gi" } } },
        ],
      },
    },
  });
  await farm.serve([...builders(cluster, farm, 1), { name: "pair", gpu: "sm_90", count: 2, launch }]);
  const run = farm.submit(`archs: "9.0"\npools: [pair]\nbuild: ${compile}\ntest: {run: "true"}`);
  await farm.expectDetail(run, /Unschedulable: 0\/3 nodes are available/);

  const [job] = cluster.list("jobs", "--selector=gpumatrix/launch=" + farm.launches()[1]);
  const { name, uid } = job.metadata;
  expect(job.spec).toMatchObject({ backoffLimit: 0, activeDeadlineSeconds: 7200 });
  expect(job.spec.template).toMatchObject({
    metadata: { labels: { team: "vision" } },
    spec: {
      restartPolicy: "Never",
      automountServiceAccountToken: false,
      tolerations: [{ key: "nvidia.com/gpu", effect: "NoSchedule" }, { key: "spot" }],
      containers: [
        {
          image: "gpumatrix-worker",
          resources: { limits: { "nvidia.com/gpu": "2", memory: "4Gi" } },
          env: [{ valueFrom: { secretKeyRef: { name } } }, { name: "EXTRA", value: "1" }],
        },
      ],
    },
  });
  expect(job.spec.template.spec.nodeSelector).toEqual({
    "kubernetes.io/arch": expect.any(String),
    "nvidia.com/gpu.compute.major": "9",
    "nvidia.com/gpu.compute.minor": "0",
    rack: "7",
  });
  const [secret] = cluster.list("secrets", `--field-selector=metadata.name=${name}`);
  const token = atob(secret.data.token);
  expect(secret.metadata.ownerReferences).toMatchObject([{ uid }]);
  expect(JSON.stringify(job)).not.toContain(token);
  expect(await farm.accepts(token)).toBe(true);

  cluster.kubectl("label", "node", "hopper", "rack=7");
  await farm.expectPassed(run);
  await farm.expectNoLaunch();
  expect(kubelet.started.at(-1)?.spec.nodeName).toBe("hopper");
  expect(await farm.accepts(token)).toBe(false);
});

test("a killed server adopts its Jobs, repeats none and leaks none", async ({ cluster, farm, kubelet }) => {
  // The node has room for two of these, so the third waits.
  const template = { spec: { containers: [{ name: "worker", resources: { requests: { cpu: 4 } } }] } };
  const pools = builders(cluster, farm, 3, { template });
  await farm.serve(pools);
  const run = farm.heldBuilds(3);
  await expect.poll(() => farm.starts()).toHaveLength(2);
  await farm.expectDetail(run, /Insufficient cpu/);

  await farm.serve(pools);
  await farm.expectDetail(run, /Insufficient cpu/);
  expect(await farm.pools()).toMatchObject([{ starting: 1, running: 2 }]);

  farm.signal("go");
  const jobs = await farm.expectPassed(run);
  await farm.expectNoLaunch();
  await cluster.expectEmpty();
  expect(farm.starts().sort()).toEqual(jobs.map((job) => String(job.id)).sort());
  expect([farm.launches().length, kubelet.started.length]).toEqual([3, 3]);
});

test("a job whose pod is evicted is tried again", async ({ cluster, farm, kubelet }) => {
  await farm.serve(builders(cluster, farm, 1));
  const run = farm.heldBuilds();
  await expect.poll(() => farm.starts()).toHaveLength(1);
  const { name } = kubelet.started[0].metadata;
  cluster.create(
    { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } },
    `--raw=/api/v1/namespaces/${namespace}/pods/${name}/eviction`,
  );
  await expect.poll(() => farm.starts()).toHaveLength(2);
  farm.signal("go");
  const [build] = await farm.expectPassed(run);
  const [first, second] = farm.launches();
  expect(await farm.attempts(build)).toMatchObject([
    { worker: first, state: "errored", reason: "worker_lost" },
    { worker: second, state: "passed" },
  ]);
  await cluster.expectEmpty();
});

test("missing rights reach the user", async ({ cluster, farm }) => {
  await farm.serve(builders(cluster, farm, 1, { namespace: "default" }));
  await farm.expectToldEverywhere(await farm.submitAndWait(), /403.*cannot list resource "jobs"/);
  expect(farm.launches()).toEqual([]);
});

test("a misspelt field of the template reaches the user, and the pool backs off", async ({
  cluster,
  farm,
}) => {
  await farm.serve(builders(cluster, farm, 4, { template: { spec: { priorityClasName: "low" } } }));
  await farm.expectToldEverywhere(await farm.submitAndWait(), /backs off.*unknown field.*priorityClasName/);
  await farm.expectPauses();
  expect(cluster.list("jobs,secrets")).toEqual([]);
});

test("a quota reaches the user, and cancelling the run withdraws the Job", async ({ cluster, farm }) => {
  cluster.kubectl("create", "quota", "none", "--hard=pods=0");
  await farm.serve(builders(cluster, farm, 1));
  const waiting = await farm.submitAndWait();
  await farm.expectToldEverywhere(waiting, /exceeded quota: none/);
  farm.run("cancel", waiting.run);
  await farm.expectNoLaunch();
  await cluster.expectEmpty();
  expect(farm.launches()).toHaveLength(1);
});

test("a Job whose Secret is refused is not left behind", async ({ cluster, farm }) => {
  cluster.kubectl("create", "quota", "none", "--hard=secrets=0");
  await expect
    .poll(() => cluster.list("resourcequotas"))
    .toMatchObject([{ status: { used: { secrets: "0" } } }]);
  await farm.serve(builders(cluster, farm, 1));
  await farm.expectDetail(farm.heldBuilds(), /backs off.*secrets .* exceeded quota: none/);
  await expect.poll(() => cluster.kubectl("get", "jobs", "--output=name")).not.toContain(farm.launches()[0]);
});

test("the last words of a worker that cannot start reach the user", async ({ cluster, farm, kubelet }) => {
  const launch = { ...cluster.launch(farm, 1), worker_args: ["--misspelt"] };
  await farm.serve([{ name: "cpu", builds: true, launch }]);
  await farm.expectToldEverywhere(await farm.submitAndWait(), /ended before it had a job.*--misspelt/);
  await farm.expectPauses();
  expect(kubelet.started).not.toEqual([]);
});

test("in a pod, the server runs our config with the pod's own credentials", async ({
  cluster,
  farm,
  kubelet,
}) => {
  const { pools } = parse(cluster.list("configmaps", own)[0].data["config.yaml"]);
  for (const { launch } of pools) {
    // There is no cluster DNS to find the Service by.
    expect(launch.server).toBe("http://gpumatrix.gpumatrix.svc:8470");
    Object.assign(launch, { server: undefined, poll: "1s" });
  }
  const pod = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/run"];
  const account = ["--ro-bind", cluster.account, "/run/secrets/kubernetes.io/serviceaccount"];
  const variables = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: cluster.port };
  await farm.serve(pools, variables, [...pod, ...account]);
  await farm.expectPassed(farm.submit(`archs: "9.0"\npools: [h100]\nbuild: ${compile}\ntest: {run: "true"}`));
  await cluster.expectEmpty();
  expect(kubelet.started.map((pod) => pod.spec.nodeName)).toEqual(["plain", "hopper"]);
});
