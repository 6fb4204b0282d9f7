import type { CSSProperties, JSX } from "preact";
import type { Job, Run } from "../api/types";
import { Icon, lookOf } from "../components/status";
import { duration, stepOf } from "../format";
import { useNow } from "../hooks";
import { href } from "../router";

interface Span {
  job: Job;
  ready: number;
  /** The same as `end` for a job that has not started. */
  start: number;
  end: number;
}

function spansOf(run: Run, now: number): Span[] {
  return run.jobs.flatMap((job) => {
    const end = job.finished_at === null ? now : Date.parse(job.finished_at);
    const start = job.attempt ? Date.parse(job.attempt.started_at) : end;
    return job.queued_at === null ? [] : [{ job, ready: Date.parse(job.queued_at), start, end }];
  });
}

export function Timeline({ run }: { run: Run }): JSX.Element {
  const spans = spansOf(run, useNow(run.verdict === null)).sort(
    (a, b) => a.ready - b.ready || a.start - b.start,
  );
  const origin = Date.parse(run.created_at);
  const whole = spans.reduce((longest, { end }) => Math.max(longest, end - origin), 1);
  const place = (from: number, to: number): CSSProperties => ({
    left: `${((from - origin) / whole) * 100}%`,
    width: `${(Math.max(to - from, 0) / whole) * 100}%`,
  });
  const total = (length: (span: Span) => number): string =>
    duration(spans.reduce((sum, span) => sum + length(span), 0));
  return (
    <>
      <p class="legend">
        <span>
          <i class="swatch waiting" /> waiting for a worker, {total(({ ready, start }) => start - ready)} in
          all
        </span>
        <span>
          <i class="swatch" /> running, {total(({ start, end }) => end - start)} in all
        </span>
      </p>
      <ol class="card timeline" aria-label="Timeline">
        <li class="axis">
          <span>Job</span>
          <span class="ticks">
            {[0, 0.25, 0.5, 0.75, 1].map((part) => (
              <span key={part}>{duration(part * whole)}</span>
            ))}
          </span>
          <span>Wait + run</span>
        </li>
        {spans.map(({ job, ready, start, end }) => {
          const look = lookOf(job);
          return (
            <li key={job.id} class={look.tone}>
              <a href={href(["jobs", job.id])}>
                <Icon name={look.icon} /> {job.entry} {stepOf(job)}
                <span class="unseen">: {look.word}</span>
              </a>
              <span class="track">
                <i class="waiting" style={place(ready, start)} />
                {job.attempt && <i style={place(start, end)} title={`on ${job.attempt.worker}`} />}
              </span>
              <span>
                {duration(start - ready)}
                {job.attempt && ` + ${duration(end - start)}`}
              </span>
            </li>
          );
        })}
      </ol>
    </>
  );
}
