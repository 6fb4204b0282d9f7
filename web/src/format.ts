import type { Gpu, Job, JobState } from "./api/types";

/** Formats a number with its noun, as in "1 job" or "1,200 jobs". */
export function formatCount(number: number, noun: string, plural = `${noun}s`): string {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
}

const listFormat = new Intl.ListFormat("en-GB");

/** Joins items as in "a, b and c". */
export function formatList(items: Iterable<string>): string {
  return listFormat.format(items);
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Formats a size in decimal units, as in "1.5 MB". */
export function formatSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return power === 0 ? `${bytes} B` : `${(bytes / 1000 ** power).toFixed(1)} ${" kMGT".charAt(power)}B`;
}

/** Formats a duration, as in "2.5s", "42s", "3m 5s" or "1h 20m". */
export function formatDuration(ms: number): string {
  const seconds = Math.round(Math.max(ms, 0) / 1000);
  if (seconds < 60) {
    return ms < 9950 ? `${(Math.max(ms, 0) / 1000).toFixed(1)}s` : `${seconds}s`;
  }
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** Formats the duration between two API timestamps. If `end` is null, the duration runs until `now`. */
export function formatElapsed(start: string, end: string | null, now: number): string {
  return formatDuration((end === null ? now : Date.parse(end)) - Date.parse(start));
}

/** Formats a timestamp as in "5 min ago", or as a date if it is at least a day old. */
export function formatTimeAgo(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) {
    return "just now";
  }
  if (minutes < 60) {
    return `${minutes} min ago`;
  }
  if (minutes < 24 * 60) {
    return `${formatCount(Math.floor(minutes / 60), "hour")} ago`;
  }
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** Compares strings by the numbers in them, so that 9.0 sorts before 10.0, and 12.4 before 12.10. */
export const compareVersions = new Intl.Collator("en", { numeric: true }).compare;

/** Converts a compute capability such as "9.0" to "sm_90". */
export function smName(capability: string): string {
  return `sm_${capability.replace(".", "")}`;
}

export function describeGpu(gpu: Gpu): string {
  const index = typeof gpu.index === "number" ? `GPU ${gpu.index}: ` : "";
  return `${index}${gpu.model} (${smName(gpu.capability)})`;
}

/** Describes a job without naming its matrix entry, as in "build" or "unit on Hopper (forced JIT)". */
export function describeStep(job: Job): string {
  if (job.pool === null) {
    return "build";
  }
  const place = job.pool === "none" ? "without a GPU" : `on ${job.pool_label}`;
  const variant = [job.force_jit ? "forced JIT" : "", job.sanitizer, describeShard(job)]
    .filter(Boolean)
    .join(", ");
  return `${job.test || "test"} ${place}${variant && ` (${variant})`}`;
}

/** Returns a text such as "shard 2 of 4", or an empty string if the job's test is not split. */
export function describeShard({ shard, shards }: Job): string {
  return shards > 1 ? `shard ${shard + 1} of ${shards}` : "";
}

/** Returns a test case's name as people write it, such as "Blur.Edge" or "test_ops.py::test_add". */
export function caseTitle({ suite, name }: { suite: string; name: string }): string {
  if (suite === "" || suite === name) {
    return name;
  }
  return `${suite}${suite.endsWith(".py") ? "::" : "."}${name}`;
}

export function hasEnded(state: JobState): boolean {
  return state !== "queued" && state !== "running";
}

export function groupBy<Item, Key>(
  items: Iterable<Item>,
  keyOf: (item: Item) => Key,
): Map<Key, [Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) {
      group.push(item);
    } else {
      groups.set(key, [item]);
    }
  }
  return groups;
}
