import { Component, type JSX } from "preact";
import type { Job, JobState, Run } from "../api/types";
import { EmptyState } from "../components/notices";
import { Filter, NeededEntries, Table } from "../components/common";
import { Icon, type Appearance, jobAppearance, caveatAppearance } from "../components/status";
import { groupBy, hasEnded, smName, describeStep, describeShard } from "../format";
import { href } from "../router";
import { groupByEntry, type EntryJobs, sortedPools } from "./layout";

/** The predicate for each value of the `state` URL parameter. */
const stateFilters: Partial<Record<string, (job: Job) => boolean>> = {
  trouble: (job) => hasEnded(job.state) && job.state !== "passed",
  open: (job) => !hasEnded(job.state),
  caveats: (job) => job.caveats.length > 0,
  disagrees: (job) => job.attempt?.disagrees ?? false,
};

function caveatLabels(job: Job): string[] {
  return job.caveats.map((caveat) => caveatAppearance(caveat).label);
}

/** A job's status in the grid, as a link to the job. */
function Chip(props: { job: Job; appearance: Appearance; step: string; notes?: string[] }): JSX.Element {
  const { job, appearance, notes = [] } = props;
  return (
    <a
      class={`chip ${appearance.tone}`}
      href={href(["jobs", job.id])}
      title={job.detail || undefined}
      aria-label={`${job.entry} ${props.step}: ${[appearance.label, ...notes].join(", ")}`}
    >
      <Icon name={appearance.icon} />
      <span>{appearance.label}</span> {notes.length > 0 && <small>{notes.join(", ")}</small>}
    </a>
  );
}

function testLabels(job: Job): string[] {
  return [job.test, job.force_jit ? "JIT" : "", job.sanitizer ?? ""];
}

function CellChip({ job }: { job: Job }): JSX.Element {
  // A pool can span several compute capabilities, so show the one that the test actually ran on.
  const gpu = job.attempt?.gpus[0];
  const notes = [
    ...(job.shards > 1 ? [describeShard(job)] : testLabels(job)),
    gpu ? smName(gpu.capability) : "",
    job.attempt?.disagrees ? "audit disagrees" : "",
    ...caveatLabels(job),
  ];
  return (
    <Chip job={job} appearance={jobAppearance(job)} step={describeStep(job)} notes={notes.filter(Boolean)} />
  );
}

const statesWorstFirst: JobState[] = [
  "failed",
  "errored",
  "not_run",
  "cancelled",
  "running",
  "queued",
  "passed",
];

/** One chip for all shards of a test, which shows the worst of them, and opens into a chip for each. */
function ShardedChip({ shards }: { shards: [Job, ...Job[]] }): JSX.Element {
  const rank = (job: Job): number =>
    statesWorstFirst.indexOf(job.state) * 2 - Math.min(job.caveats.length, 1);
  const worst = shards.reduce((left, right) => (rank(right) < rank(left) ? right : left));
  const { tone, icon, label } = jobAppearance(worst);
  const count = shards.filter(({ state }) => state === worst.state).length;
  const notes = [...testLabels(worst), `${count} of ${shards.length} shards`, ...caveatLabels(worst)];
  const text = notes.filter(Boolean).join(", ");
  return (
    <details class="shards">
      <summary class={`chip ${tone}`} aria-label={`${worst.entry} on ${worst.pool ?? ""}: ${label}, ${text}`}>
        <Icon name={icon} />
        <span>{label}</span> <small>{text}</small>
      </summary>
      {shards.map((job) => (
        <CellChip key={job.id} job={job} />
      ))}
    </details>
  );
}

/** The chips of one entry's tests on one pool. */
function PoolChips({ jobs }: { jobs: Job[] }): JSX.Element {
  const tests = [...groupBy(jobs, (job) => testLabels(job).join("/")).values()];
  return (
    <>
      {tests.map((shards) =>
        shards.length > 1 ? (
          <ShardedChip key={shards[0].id} shards={shards} />
        ) : (
          <CellChip key={shards[0].id} job={shards[0]} />
        ),
      )}
    </>
  );
}

/**
 * The Build and Audit columns of a row. A build that compiled but failed its audit or its budget shows
 * "built" in the first column and "failed" in the second.
 */
function BuildCells({ build }: { build: Job }): JSX.Element {
  const failedAudit = build.reason === "audit" || build.reason === "budget";
  const compiled: Appearance = { ...jobAppearance({ state: "passed" }), label: "built" };
  return (
    <>
      <td>
        <Chip
          job={build}
          appearance={failedAudit ? compiled : jobAppearance(build)}
          step="build"
          notes={caveatLabels(build)}
        />
        {build.attempt?.reused_from && <span class="quiet"> reused</span>}
      </td>
      <td>
        {failedAudit || (build.attempt?.audited && build.state === "passed") ? (
          <Chip
            job={build}
            appearance={jobAppearance({ ...build, caveats: [] })}
            step="audit"
            notes={build.reason === "budget" ? ["over budget"] : []}
          />
        ) : (
          <span class="quiet">{hasEnded(build.state) ? "not audited" : "–"}</span>
        )}
      </td>
    </>
  );
}

/** The Build and Audit columns of an entry that has `build: none`. */
function NoBuildCells(): JSX.Element {
  return (
    <>
      <td>
        <span class="quiet">no build</span>
      </td>
      <td>
        <span class="quiet">–</span>
      </td>
    </>
  );
}

interface RowProps {
  jobs: EntryJobs;
  pools: string[];
  /** The ids of the entries that this one needs. They never change during a run. */
  needs: string[];
  /** The `rowSpan` of the toolkit heading. It is 0 except in the first row of each toolkit's group. */
  span: number;
}

/**
 * One entry's row. It re-renders only when one of its jobs changes, because a live update affects only a few
 * rows of a large run.
 */
class Row extends Component<RowProps> {
  override shouldComponentUpdate({ jobs, pools, span }: RowProps): boolean {
    return (
      span !== this.props.span ||
      pools.join() !== this.props.pools.join() ||
      jobs.some((job, index) => job !== this.props.jobs[index])
    );
  }

  override render({ jobs, pools, needs, span }: RowProps): JSX.Element {
    const [first] = jobs;
    return (
      <tr>
        {span > 0 && (
          <th class="group" scope="rowgroup" rowSpan={span}>
            {first.cuda === null ? "No CUDA" : `CUDA ${first.cuda}`}
            <small>{first.platform}</small>
          </th>
        )}
        <th class="entry" scope="row">
          {first.entry}
          <NeededEntries entries={needs} />
        </th>
        {first.kind === "build" ? <BuildCells build={first} /> : <NoBuildCells />}
        {pools.map((pool) => (
          <td key={pool}>
            <PoolChips jobs={jobs.filter((cell) => cell.pool === pool)} />
          </td>
        ))}
      </tr>
    );
  }
}

const visibleChips = "td > .chip, .shards > summary, .shards[open] > .chip";

/**
 * Moves the focus to the nearest job link ("chip") in an arrow key's direction. A large grid has too many
 * links to tab through.
 */
function moveFocus(event: KeyboardEvent): void {
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  const from = event.target;
  if (step === undefined || event.altKey || !(from instanceof HTMLElement && from.matches(".chip"))) {
    return;
  }
  // Count columns from the right, because only the first row of a group has the group's heading cell.
  const columnOf = (chip: Element): number =>
    (chip.closest("tr")?.cells.length ?? 0) - (chip.closest("td")?.cellIndex ?? 0);
  const isVertical = event.key === "ArrowUp" || event.key === "ArrowDown";
  const chips = [
    ...(from.closest(isVertical ? "table" : "tr")?.querySelectorAll<HTMLElement>(visibleChips) ?? []),
  ];
  const isInSameColumn = (chip: Element): boolean => columnOf(chip) === columnOf(from);
  // A table cell can stack several chips. Up and Down visit them all, while Left and Right leave the cell.
  const candidates = isVertical
    ? chips.filter(isInSameColumn)
    : chips.filter((chip) => chip === from || !isInSameColumn(chip));
  candidates[candidates.indexOf(from) + step]?.focus();
  event.preventDefault();
}

/** The tab that shows a run's jobs, with a row for each entry and a column for each pool. */
export function Grid({ run, params }: { run: Run; params: URLSearchParams }): JSX.Element {
  const text = params.get("entry")?.toLowerCase() ?? "";
  const pool = params.get("pool");
  const hasState = stateFilters[params.get("state") ?? ""] ?? (() => true);
  const allPools = sortedPools(run.jobs);
  const pools = allPools.filter(({ name }) => pool === null || name === pool);
  const poolNames = pools.map(({ name }) => name);
  const entries = groupByEntry(run.jobs).filter(
    (jobs) =>
      jobs[0].entry.toLowerCase().includes(text) &&
      jobs.some((job) => (pool === null || job.pool === pool) && hasState(job)),
  );
  const groups = groupBy(entries, ([first]) => `${first.cuda ?? "none"} ${first.platform}`);
  const entryOfJob = new Map(run.jobs.map(({ id, entry }) => [id, entry]));
  return (
    <>
      <div class="filters">
        <Filter label="Entry" name="entry" params={params} />
        <Filter
          label="State"
          name="state"
          params={params}
          options={[
            ["", "Any"],
            ["trouble", "Did not pass"],
            ["open", "Running or queued"],
            ["caveats", "Has a caveat"],
            ["disagrees", "Audit disagrees"],
          ]}
        />
        <Filter
          label="Pool"
          name="pool"
          params={params}
          options={[["", "All"], ...allPools.map(({ name, label }): [string, string] => [name, label])]}
        />
      </div>
      {entries.length === 0 ? (
        <EmptyState title="No entry matches">
          <a href={href(["runs", run.id])}>Show the whole grid</a>.
        </EmptyState>
      ) : (
        <Table label="Grid" class="grid jobs">
          <thead>
            <tr>
              <th class="group" scope="col">
                Toolkit
              </th>
              <th class="entry" scope="col">
                Entry
              </th>
              {["Build", "Audit", ...pools.map(({ label }) => label)].map((heading, index) => (
                <th key={index} scope="col" class={index < 2 ? "step" : undefined}>
                  <span>{heading}</span>
                </th>
              ))}
            </tr>
          </thead>
          {[...groups].map(([name, rows]) => (
            <tbody key={name} onKeyDown={moveFocus}>
              {rows.map((jobs, index) => (
                <Row
                  key={jobs[0].id}
                  jobs={jobs}
                  pools={poolNames}
                  needs={jobs[0].needs.flatMap((id) => entryOfJob.get(id) ?? [])}
                  span={index === 0 ? rows.length : 0}
                />
              ))}
            </tbody>
          ))}
        </Table>
      )}
    </>
  );
}
