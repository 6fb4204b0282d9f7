import type { JSX } from "preact";
import { sendRequest } from "../api/client";
import type { Gpu, Worker } from "../api/types";
import { ErrorNotice } from "../components/notices";
import { ActionButton, JobLinks, RelativeTime } from "../components/common";
import { Badge, type Appearance } from "../components/status";
import { compareVersions, formatCount, describeGpu, formatList, formatSize } from "../format";
import { useAction } from "../hooks";
import { useHasRole } from "../session";

function GpuLine({ gpu, worker }: { gpu: Gpu; worker: Worker }): JSX.Element {
  const quarantine = worker.quarantined.find(({ uuid }) => uuid === gpu.uuid);
  return (
    <li>
      {describeGpu(gpu)} {quarantine && <Badge icon="errored" tone="bad" label="in quarantine" />}
      {!quarantine && worker.responding && <Badge icon="passed" tone="good" label="healthy" />}
      <div class="quiet">
        {formatSize(gpu.memory_bytes)}, driver {gpu.driver},{" "}
        <span title={gpu.uuid}>{gpu.uuid.split("-", 2).join("-")}</span>
      </div>
      {quarantine && <div>{quarantine.reason}</div>}
    </li>
  );
}

/** Returns a badge for each abnormal condition of the worker, or "busy" or "idle" if there is none. */
function workerBadges(worker: Worker): Appearance[] {
  const isBusy = worker.jobs.length > 0;
  const badges: Appearance[] = [];
  if (!worker.responding) {
    badges.push({ icon: "errored", tone: "bad", label: "not responding" });
  } else if (worker.leaving) {
    badges.push({ icon: "cancelled", tone: "caution", label: "shutting down" });
  }
  if (worker.drained) {
    badges.push({ icon: "cancelled", tone: "caution", label: isBusy ? "draining" : "drained" });
  }
  if (worker.disk_full) {
    badges.push({ icon: "errored", tone: "bad", label: "disk full" });
  }
  if (badges.length > 0) {
    return badges;
  }
  if (isBusy) {
    return [{ icon: "running", tone: "active", label: "busy" }];
  }
  return [{ icon: "queued", tone: "plain", label: "idle" }];
}

/**
 * Lists the worker's installed toolkits, the major CUDA versions that it can install on demand, and its
 * container engine.
 */
function describeToolkits({ toolkits, containers }: Worker): string[] {
  const names = toolkits
    .filter(({ on_demand }) => !on_demand)
    .map(({ version }) => version)
    .sort(compareVersions);
  const majors = toolkits
    .filter(({ on_demand }) => on_demand)
    .map(({ version }) => version.replace(/\..*/, ""));
  if (majors.length > 0) {
    names.push(`${formatList(new Set(majors.sort(compareVersions)))} on demand`);
  }
  if (containers) {
    names.push(`container images with ${containers}`);
  }
  return names;
}

/** Describes the CPUs and the memory that jobs can ask for. An older worker reports neither. */
function describeResources({ resources }: Worker): string {
  const parts = [
    resources.cpus > 0 && formatCount(resources.cpus, "CPU"),
    resources.memory_bytes > 0 && `${formatSize(resources.memory_bytes)} of memory`,
  ];
  return parts.filter(Boolean).join(", ");
}

function describeSecrets({ secrets, secret_projects }: Worker): string {
  const projectsOf = new Map(Object.entries(secret_projects));
  return secrets
    .map((name) => `${name} for ${formatList(projectsOf.get(name) ?? ["all projects"])}`)
    .join("; ");
}

interface HeaderProps {
  /** The worker's id. It is absent if the worker is not connected, and requests then use `name`. */
  id?: string;
  name: string;
  badges: Appearance[];
  isDrained: boolean;
  onChange: () => void;
}

/** A worker's name and status badges, with Drain and Resume buttons for admins. */
function CardHeader({ id, name, badges, isDrained, onChange }: HeaderProps): JSX.Element {
  const action = useAction([isDrained]);
  const post = async (verb: string): Promise<void> => {
    await sendRequest(`workers/${encodeURIComponent(id ?? name)}/${verb.toLowerCase()}`, { method: "POST" });
    onChange();
  };
  const button = (verb: string, isEnabled: boolean): JSX.Element => (
    <ActionButton
      label={`${verb} ${name}`}
      disabled={!isEnabled || action.busy}
      onClick={() => action.start(() => post(verb))}
    >
      {verb}
    </ActionButton>
  );
  return (
    <>
      <header>
        <div>
          <h3>{name}</h3>
          {badges.map((appearance) => (
            <Badge key={appearance.label} {...appearance} />
          ))}
        </div>
        {useHasRole("admin") && (
          <div class="buttons">
            {button("Drain", !isDrained)}
            {button("Resume", isDrained)}
          </div>
        )}
      </header>
      <ErrorNotice error={action.error} />
    </>
  );
}

/** Shows a drained worker that is not connected. The server knows only the name of such a worker. */
export function StoppedWorkerCard({ name, onChange }: { name: string; onChange: () => void }): JSX.Element {
  const badges: Appearance[] = [
    { icon: "cancelled", tone: "caution", label: "drained" },
    { icon: "not_run", tone: "plain", label: "stopped" },
  ];
  return (
    <article class="card worker">
      <CardHeader name={name} badges={badges} isDrained onChange={onChange} />
      <p class="quiet">When this worker starts again, it will get no jobs until it is resumed.</p>
    </article>
  );
}

export function WorkerCard({ worker, onChange }: { worker: Worker; onChange: () => void }): JSX.Element {
  return (
    <article class="card worker">
      <CardHeader
        id={worker.id}
        name={worker.name}
        badges={workerBadges(worker)}
        isDrained={worker.drained}
        onChange={onChange}
      />
      {!worker.responding && (
        <p class="lead">
          This worker was last seen <RelativeTime time={worker.last_seen_at} /> and is not counted in any
          pool. Its jobs will go to other workers if it stays silent for longer than the server's --lease.
        </p>
      )}
      {worker.responding && worker.leaving && (
        <p class="lead">This worker will exit when its jobs have ended, even if it is resumed.</p>
      )}
      <dl>
        <dt>Machine</dt>
        <dd>
          {worker.platform}, {formatCount(worker.slots, "build slot")}
        </dd>
        <dt>Resources</dt>
        <dd>{describeResources(worker) || "not reported"}</dd>
        <dt>Labels</dt>
        <dd>{worker.labels.join(", ") || "none"}</dd>
        <dt>Isolation</dt>
        <dd>{worker.isolation.join(", ") || <Badge icon="errored" tone="caution" label="none" />}</dd>
        <dt>Limits</dt>
        <dd>{worker.limits.join(", ") || <Badge icon="errored" tone="caution" label="not enforced" />}</dd>
        {worker.secrets.length > 0 && <dt>Secrets</dt>}
        {worker.secrets.length > 0 && <dd>{describeSecrets(worker)}</dd>}
        <dt>Features</dt>
        <dd>
          {worker.features.join(", ") || (
            <Badge icon="errored" tone="caution" label="none: update this worker" />
          )}
        </dd>
        <dt>Toolkits</dt>
        <dd>{describeToolkits(worker).join(", ") || "none"}</dd>
        <dt>GPUs</dt>
        <dd>
          {worker.gpus.length === 0 && "none"}
          <ul>
            {worker.gpus.map((gpu) => (
              <GpuLine key={gpu.uuid} gpu={gpu} worker={worker} />
            ))}
          </ul>
        </dd>
        {worker.jobs.length > 0 && <dt>Running</dt>}
        {worker.jobs.length > 0 && (
          <dd class="links">
            <JobLinks jobs={worker.jobs} />
          </dd>
        )}
      </dl>
    </article>
  );
}
