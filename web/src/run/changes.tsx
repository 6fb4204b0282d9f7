import type { JSX } from "preact";
import { call, query } from "../api/client";
import type { Job, Page, Run, RunSummary } from "../api/types";
import { Empty, Pending } from "../components/notices";
import { Table, When } from "../components/parts";
import { Badge, lookOf, lookOfRun } from "../components/status";
import { hasEnded, stepOf } from "../format";
import { useLoad } from "../hooks";
import { href } from "../router";

interface Change {
  kind: (typeof kinds)[number];
  job: Job;
  before?: Job;
  after?: Job;
}

/** The worst first. */
const kinds = ["Broke", "No longer run", "Changed", "New", "Fixed"] as const;

/** A cancelled run has no results to compare with. */
async function loadEarlier(run: Run, signal: AbortSignal): Promise<Run | null> {
  const { project, branch } = run;
  const page = await call<Page<RunSummary>>(`runs${query({ project, branch, cursor: run.id, limit: 200 })}`, {
    signal,
  });
  const earlier = page.items.find(
    (other) => other.branch === branch && other.verdict !== null && other.verdict !== "cancelled",
  );
  return earlier ? call<Run>(`runs/${earlier.id}`, { signal }) : null;
}

function changesBetween(earlier: Run, run: Run): Change[] {
  const keyOf = (job: Job): string => `${job.entry} ${stepOf(job)}`;
  const unmatched = new Map(earlier.jobs.map((job) => [keyOf(job), job]));
  const changes: Change[] = [];
  for (const job of run.jobs) {
    const before = unmatched.get(keyOf(job));
    unmatched.delete(keyOf(job));
    if (!before) {
      changes.push({ kind: "New", job, after: job });
    } else if (hasEnded(job.state) && job.state !== before.state) {
      const otherwise = job.state === "passed" ? "Fixed" : "Changed";
      changes.push({
        kind: job.state === "failed" && before.state === "passed" ? "Broke" : otherwise,
        job,
        before,
        after: job,
      });
    }
  }
  changes.push(
    ...[...unmatched.values()].map((job): Change => ({ kind: "No longer run", job, before: job })),
  );
  return changes.sort((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind));
}

function Side({ job }: { job?: Job }): JSX.Element {
  const driver = job?.attempt?.gpus[0]?.driver;
  return (
    <td>
      {job ? <Badge {...lookOf(job)} /> : "–"} {driver && <span class="quiet">driver {driver}</span>}
    </td>
  );
}

function Comparison({ earlier, run }: { earlier: Run; run: Run }): JSX.Element {
  const changes = changesBetween(earlier, run);
  return (
    <>
      <p class="lead">
        Since <a href={href(["runs", earlier.id])}>run {earlier.id}</a>, <When time={earlier.created_at} />{" "}
        <Badge {...lookOfRun(earlier)} />
      </p>
      {changes.length === 0 ? (
        <Empty title={run.verdict ? "Nothing has changed" : "Nothing has changed so far"}>
          Each job that has ended did as it did then.
        </Empty>
      ) : (
        <Table label="Changes" headings={["Change", "Job", `Run ${earlier.id}`, `Run ${run.id}`]}>
          {changes.map(({ kind, job, before, after }) => (
            <tr key={job.id}>
              <th scope="row">{kind}</th>
              <td>
                <a href={href(["jobs", job.id])}>
                  {job.entry} {stepOf(job)}
                </a>
              </td>
              <Side job={before} />
              <Side job={after} />
            </tr>
          ))}
        </Table>
      )}
    </>
  );
}

export function Changes({ run }: { run: Run }): JSX.Element {
  const loaded = useLoad((signal) => loadEarlier(run, signal), [run.id]);
  return (
    <Pending loaded={loaded}>
      {(earlier) =>
        earlier ? (
          <Comparison earlier={earlier} run={run} />
        ) : (
          <Empty title="There is no earlier run to compare with">
            The next run of this project and branch will be compared with this one.
          </Empty>
        )
      }
    </Pending>
  );
}
