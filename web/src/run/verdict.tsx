import type { ComponentChildren, JSX } from "preact";
import type { JobState, Run } from "../api/types";
import { Icon, type Appearance, jobAppearance, runAppearance } from "../components/status";
import { formatCount, hasEnded, formatList } from "../format";
import { sortedPools } from "./layout";

const states: JobState[] = ["passed", "failed", "errored", "not_run", "cancelled", "running", "queued"];

/**
 * Names the pools on which tests passed. For a pool that accepts any GPU, it names the GPUs that the tests
 * got, because "tests on any GPU" would claim too much.
 */
function testedGpus(run: Run): Set<string> {
  const tested = run.jobs.filter((job) => job.state === "passed" && job.tested);
  const unspecificPools = new Set(run.jobs.filter((job) => job.capability === null).map((job) => job.pool));
  const pools = sortedPools(tested).filter(({ name }) => !unspecificPools.has(name));
  const gpus = tested
    .filter((job) => unspecificPools.has(job.pool))
    .flatMap((job) => job.attempt?.gpus ?? []);
  return new Set([...pools.map(({ label }) => label), ...gpus.map(({ model }) => model)]);
}

/** Returns a headline that says whether the commit can ship, and a sentence that explains why. */
function describeVerdict(run: Run): [Appearance, string] {
  const appearance = runAppearance(run);
  const required = run.jobs.filter((job) => !job.excused);
  const failed = required.filter((job) => job.state === "failed").length;
  const missing = required.filter((job) => job.state === "errored" || job.state === "not_run").length;
  switch (run.verdict) {
    case null: {
      const ended = run.jobs.filter((job) => hasEnded(job.state)).length;
      const progress = `${ended} of ${formatCount(run.jobs.length, "job")} have ended.`;
      if (failed > 0) {
        return [{ ...appearance, tone: "bad", label: "Running, and already failing" }, progress];
      }
      return [{ ...appearance, label: "Running" }, progress];
    }
    case "failed":
      return [
        { ...appearance, label: "Failed: do not ship" },
        `${formatCount(failed, "required job")} failed.`,
      ];
    case "incomplete":
      return [
        { ...appearance, label: "Incomplete: not proven" },
        missing === 0
          ? "Nothing failed, but strict mode needs at least one required test to pass on a GPU."
          : `Nothing failed, but ${formatCount(missing, "required job")} produced no result.`,
      ];
    case "cancelled":
      return [
        { ...appearance, label: "Cancelled" },
        `This run does not verify the commit: ${run.jobs.find((job) => job.state === "cancelled")?.detail ?? ""}.`,
      ];
    case "passed":
      if (run.narrowed.length > 0) {
        return [
          { ...appearance, label: "Passed, but narrowed" },
          "Only a full run can show that the commit is ready to ship.",
        ];
      }
      if (run.untrusted) {
        return [
          { ...appearance, label: "Passed, but untrusted" },
          "Only a trusted run can show that the commit is ready to ship.",
        ];
      }
      if (!run.ready) {
        return [
          { ...appearance, label: "Passed with caveats: not ready to ship" },
          "Every required job passed, but the caveats below limit what this run verifies.",
        ];
      }
      return [
        { ...appearance, label: "Passed: ready to ship" },
        `Every required job passed, with tests on ${formatList(testedGpus(run))}.`,
      ];
  }
}

/** Shows the run's verdict and the number of jobs in each state. */
export function VerdictBanner({ run, children }: { run: Run; children: ComponentChildren }): JSX.Element {
  const [appearance, sentence] = describeVerdict(run);
  const tally = states
    .map((state) => ({
      ...jobAppearance({ state }),
      jobs: run.jobs.filter((job) => job.state === state).length,
    }))
    .filter(({ jobs }) => jobs > 0);
  const excused = run.jobs.filter((job) => job.excused).length;
  return (
    <section class={`card verdict ${appearance.tone}`} aria-label="Verdict">
      <header>
        <Icon name={appearance.icon} />
        <div>
          <h2 aria-live="polite">{appearance.label}</h2>
          <p>
            {sentence} {run.narrowed.length > 0 && `The run is narrowed by ${run.narrowed.join(", ")}.`}
            {run.untrusted && " The run is untrusted, so its jobs get no secrets."}
          </p>
        </div>
        <div class="tally">
          <div class="bar" aria-hidden="true">
            {tally.map(({ label, tone, jobs }) => (
              <span key={label} class={tone} style={{ flexGrow: jobs }} />
            ))}
          </div>
          {tally.map(({ label, jobs }) => `${jobs} ${label}`).join(" · ")}
          {excused > 0 && ` (${excused} excused)`}
        </div>
      </header>
      {children}
    </section>
  );
}
