import { Fragment, type JSX } from "preact";
import { fetchJson, sendRequest, serverUrl } from "../api/client";
import type { Attempt, Job, JobHistory, Run } from "../api/types";
import { EmptyState, AsyncContent, ErrorNotice } from "../components/notices";
import { Prediction } from "../components/outcome";
import { ActionButton, Section, Snippet, RelativeTime, TruncatedList } from "../components/common";
import { Badge, Icon, jobAppearance, caveatAppearance } from "../components/status";
import {
  formatDuration,
  formatElapsed,
  formatSize,
  capitalize,
  describeGpu,
  hasEnded,
  describeStep,
} from "../format";
import { useAction, useLoad, useTitle } from "../hooks";
import { href, hrefWith, setParams } from "../router";
import { useHasRole } from "../session";
import { Kernels } from "./kernels";
import { Log } from "./log";
import { Artifacts, AuditFiles, Outputs, Tests } from "./results";

/** The result of a job, or of one of its earlier attempts. */
type Result = Pick<Job, "state" | "reason" | "detail" | "excused" | "caveats" | "attempt">;

/**
 * Shows a result with its cause, caveats and warnings. For an earlier attempt, `prefix` starts the heading,
 * as in "Attempt 1".
 */
function ResultBanner({ result, prefix }: { result: Result; prefix?: string }): JSX.Element {
  const appearance = jobAppearance(result);
  const { attempt } = result;
  const alreadyShown = [result.detail, ...result.caveats.map(({ message }) => message)];
  const warnings = [
    ...(attempt?.disagrees
      ? [`The audit predicted a different outcome: ${attempt.prediction?.reason ?? ""}`]
      : []),
    ...(attempt?.warnings ?? []).filter((warning) => !alreadyShown.includes(warning)),
  ];
  return (
    <section class={`card verdict ${appearance.tone}`} aria-label="Result">
      <header>
        <Icon name={appearance.icon} />
        <div>
          <h2 aria-live="polite">
            {prefix ? `${prefix} ${appearance.label}` : capitalize(appearance.label)}
            {["audit", "budget"].includes(result.reason) && ` its ${result.reason}`}
            {result.caveats.length > 0 && " with caveats"}
          </h2>
          {result.detail.split("\n").map((line, index) => line && <p key={index}>{line}</p>)}
          {attempt?.error_line && (
            <p>
              <a href={hrefWith({ attempt: attempt.id, line: attempt.error_line.number })}>
                Line {attempt.error_line.number}
              </a>
              : <samp>{attempt.error_line.text}</samp>
            </p>
          )}
        </div>
      </header>
      {result.caveats.length + warnings.length > 0 && (
        <ul class="causes">
          {result.caveats.map((caveat) => (
            <li key={caveat.code}>
              <Badge {...caveatAppearance(caveat)} />
              <span>{caveat.message}</span>
            </li>
          ))}
          {warnings.map((warning, index) => (
            <li key={index}>
              <Badge icon="errored" tone="caution" label="warning" />
              <span>{warning}</span>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

/** Lists where and how an attempt ran. Facts without a value are omitted. */
function AttemptDetails({ job, attempt }: { job: Job; attempt: Attempt }): JSX.Element {
  const facts = {
    Worker: attempt.worker,
    GPU: attempt.gpus.map(describeGpu).join(", "),
    Driver: attempt.gpus[0]?.driver,
    "Kernel module": attempt.gpus[0]?.kernel_driver,
    "GPU work": attempt.gpus.length > 0 && hasEnded(attempt.state) && !attempt.gpu_work && "not traced",
    Toolkit: attempt.nvcc ? `CUDA ${attempt.nvcc}` : job.kind === "build" && job.cuda === null && "none",
    Compiler: attempt.host_compiler,
    "Device code": attempt.only_repackaged && "from the builds that it needs",
    Audit: job.kind === "build" && attempt.state === "passed" && !attempt.audited && "not audited",
    "Reused from": attempt.reused_from !== null && (
      <a href={href(["jobs", attempt.reused_from])}>job {attempt.reused_from}</a>
    ),
    Image: attempt.image.slice(0, "sha256:".length + 12),
    Predicted: attempt.prediction && (
      <>
        <Prediction target={attempt.prediction} /> {attempt.prediction.reason}
      </>
    ),
    Started: <RelativeTime time={attempt.started_at} />,
    Time: formatElapsed(attempt.started_at, attempt.finished_at, Date.now()),
    "CPU time": typeof attempt.cpu_time === "number" && formatDuration(attempt.cpu_time),
    "Peak memory": typeof attempt.peak_memory_bytes === "number" && formatSize(attempt.peak_memory_bytes),
  };
  return (
    <dl>
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}

function Attempts({ job, shown }: { job: JobHistory; shown: Attempt }): JSX.Element {
  return (
    <ol class="attempts">
      {job.attempts.map((attempt, index) => (
        <li key={attempt.id}>
          <a
            href={href(["jobs", job.id], { attempt: attempt.id })}
            aria-current={attempt === shown && "true"}
          >
            Attempt {index + 1}
          </a>
          <Badge {...jobAppearance(attempt)} />
          {attempt.id !== job.attempt?.id && <p class="quiet">{attempt.detail}</p>}
        </li>
      ))}
    </ol>
  );
}

/**
 * Shows the job's result. If the URL selects an earlier attempt (`isSelected`), shows that attempt's result
 * instead.
 */
function JobResult({
  job,
  shown,
  isSelected,
}: {
  job: JobHistory;
  shown?: Attempt;
  isSelected: boolean;
}): JSX.Element {
  if (!shown || shown.id === job.attempt?.id) {
    return <ResultBanner result={job} />;
  }
  const name = `Attempt ${job.attempts.indexOf(shown) + 1}`;
  if (!isSelected) {
    return (
      <>
        <ResultBanner result={job} />
        <p class="lead">
          The details below are from {name.toLowerCase()} <Badge {...jobAppearance(shown)} />
        </p>
      </>
    );
  }
  return (
    <>
      <ResultBanner result={{ ...shown, excused: false, caveats: [], attempt: shown }} prefix={name} />
      <p class="lead">
        This is an earlier attempt. See <a href={href(["jobs", job.id])}>the job's current result</a>{" "}
        <Badge {...jobAppearance(job)} />
      </p>
    </>
  );
}

function Reproduce({ job }: { job: Job }): JSX.Element {
  return (
    <Section title="Reproduce">
      <Snippet text={`gpumatrix reproduce ${job.id} --server ${serverUrl()}`} />
      <p class="lead quiet">
        This command runs the job on your machine with the same source and inputs. It reads a token from{" "}
        <code>GPUMATRIX_TOKEN</code>. Add <code>--shell</code> to open a shell instead of running the script.
      </p>
    </Section>
  );
}

/** A section with a link to each of the jobs. Renders nothing if there are none. */
function RelatedJobs({ title, jobs }: { title: string; jobs: Job[] }): JSX.Element | null {
  if (jobs.length === 0) {
    return null;
  }
  return (
    <Section title={title}>
      <TruncatedList items={jobs} noun="job">
        {(shown) => (
          <ul class="related" aria-label={title}>
            {shown.map((job) => (
              <li key={job.id}>
                <a href={href(["jobs", job.id])}>
                  {job.entry} {describeStep(job)}
                </a>
              </li>
            ))}
          </ul>
        )}
      </TruncatedList>
    </Section>
  );
}

/** The job's title and details, with the button that runs it again. `run` is absent until it has loaded. */
function Heading({ job, run, onChange }: { job: Job; run?: Run; onChange: () => void }): JSX.Element {
  const action = useAction([job.finished_at]);
  const mayRetry = useHasRole("submit") && run?.released_at === null;
  const retry = async (): Promise<void> => {
    await sendRequest(`runs/${job.run}/jobs/${job.id}/retry`, { method: "POST" });
    // Deselect any earlier attempt, so that the page follows the new one.
    setParams({ attempt: null, line: null });
    onChange();
  };
  return (
    <>
      <div class="heading">
        <div>
          <h1>
            {job.entry} <span class="quiet">{describeStep(job)}</span>
          </h1>
          <ul class="facts">
            <li>
              <a href={href(["runs", job.run])}>
                {run?.project} run {job.run}
              </a>
            </li>
            {job.build && (
              <li>
                <a href={href(["jobs", job.build])}>its build</a>
              </li>
            )}
            <li>job {job.id}</li>
            {run?.released_at && <li>the run is released</li>}
          </ul>
        </div>
        {mayRetry && (
          <ActionButton disabled={action.busy || !hasEnded(job.state)} onClick={() => action.start(retry)}>
            Run this job again
          </ActionButton>
        )}
      </div>
      <ErrorNotice error={action.error} />
    </>
  );
}

function JobView(props: { job: JobHistory; params: URLSearchParams; onChange: () => void }): JSX.Element {
  const { job, params, onChange } = props;
  const run = useLoad((signal) => fetchJson<Run>(`runs/${job.run}`, { signal }), [job.run]);
  const runJobs = run.value?.jobs ?? [];
  const hasBuild = job.kind === "build" || job.build !== null;
  const selected = job.attempts.find(({ id }) => String(id) === params.get("attempt"));
  const shown = selected ?? job.attempts.at(-1);
  if (params.has("attempt") && !selected) {
    return (
      <EmptyState title="Attempt not found">
        Go to <a href={href(["jobs", job.id])}>job {job.id}</a>.
      </EmptyState>
    );
  }
  return (
    <>
      <Heading job={job} run={run.value} onChange={onChange} />
      <JobResult job={job} shown={shown} isSelected={selected !== undefined} />
      <div class="columns">
        <div>
          {shown ? (
            <Log
              key={shown.id}
              job={job.id}
              attempt={shown.id}
              line={Number(params.get("line") ?? shown.error_line?.number)}
            />
          ) : (
            <EmptyState title="There is no log">
              {hasEnded(job.state)
                ? "No worker ran this job. Fix the cause above, and retry the run."
                : "The log appears here once a worker starts the job."}
            </EmptyState>
          )}
          {shown?.tests && <Tests key={`tests ${shown.id}`} job={job} attempt={shown} counts={shown.tests} />}
          {shown?.gpu_work && <Kernels job={job} attempt={shown} work={shown.gpu_work} />}
          {shown?.audited && <AuditFiles key={`audit ${shown.id}`} job={job} attempt={shown} />}
          <Reproduce job={job} />
        </div>
        <aside class="card" aria-label="About the job">
          {shown && (
            <Section title="Attempts">
              <Attempts job={job} shown={shown} />
              <AttemptDetails job={job} attempt={shown} />
            </Section>
          )}
          {shown && job.kind === "cell" && <Outputs key={`outputs ${shown.id}`} job={job} attempt={shown} />}
          {hasBuild && <Artifacts key={shown?.id} job={job} attempt={shown} />}
          <RelatedJobs title="Needs" jobs={runJobs.filter(({ id }) => job.needs.includes(id))} />
          <RelatedJobs title="Needed by" jobs={runJobs.filter(({ needs }) => needs.includes(job.id))} />
          <Section title="Script">
            <pre class="bounded" tabIndex={0}>
              {job.script}
            </pre>
          </Section>
        </aside>
      </div>
    </>
  );
}

/**
 * The page of one job. It keeps polling after the job has ended, less often, because the job may be retried.
 */
export function JobPage({ id, params }: { id: number; params: URLSearchParams }): JSX.Element {
  const loaded = useLoad(
    (signal) => fetchJson<JobHistory>(`jobs/${id}`, { signal }),
    [id],
    (job) => (job && hasEnded(job.state) ? 20_000 : 1000),
  );
  useTitle(loaded.value ? `${loaded.value.entry} ${describeStep(loaded.value)}` : `Job ${id}`);
  return (
    <AsyncContent loaded={loaded}>
      {(job) => <JobView job={job} params={params} onChange={loaded.reload} />}
    </AsyncContent>
  );
}
