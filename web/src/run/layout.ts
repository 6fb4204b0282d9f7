import type { Job } from "../api/types";
import { byVersion, groupBy } from "../format";

/** An entry's build, and then its cells. */
export type EntryJobs = [Job, ...Job[]];

/** Oldest generation first. */
export function poolsOf(jobs: Job[]): string[] {
  const capabilities = new Map(
    jobs.flatMap((job) => (job.pool === null ? [] : [[job.pool, job.capability ?? ""] as const])),
  );
  return [...capabilities]
    .sort((a, b) => byVersion(a[1], b[1]) || byVersion(a[0], b[0]))
    .map(([pool]) => pool);
}

/** By toolkit and then platform, and within those in the matrix's order. */
export function entriesOf(jobs: Job[]): EntryJobs[] {
  return [...groupBy(jobs, (job) => job.entry).values()].sort(
    ([a], [b]) => byVersion(a.cuda, b.cuda) || b.platform.localeCompare(a.platform),
  );
}
