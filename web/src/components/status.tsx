import type { JSX } from "preact";
import type { Caveat, JobState, RunSummary, Status } from "../api/types";

// Every state has its own icon and label, so color is never the only way to tell states apart.

/** The SVG path of each icon. */
const iconPaths = {
  passed: "M3 8.5l3.2 3.2L13 4.5",
  failed: "M4 4l8 8M12 4l-8 8",
  errored: "M8 2.2L14.3 13.3H1.7zM8 6.6v3M8 11.4v.1",
  not_run: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM4.2 11.8l7.6-7.6",
  cancelled: "M4 4h8v8H4z",
  queued: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM8 5v3.2l2 1.3",
  running: "M8 2.5a5.5 5.5 0 105.5 5.5",
  partly: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM8 2.5v11M8 5.5h4.5M8 8h5.3M8 10.5h4.5",
  released: "M8 2l5.5 3v6L8 14l-5.5-3V5zM2.5 5L8 8l5.5-3M8 8v6",
};

export type IconName = keyof typeof iconPaths;
/** The CSS class that selects a status color. */
export type Tone = "good" | "bad" | "caution" | "active" | "plain";

/** How a status is displayed. */
export interface Appearance {
  icon: IconName;
  tone: Tone;
  label: string;
}

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={iconPaths[name]} />
    </svg>
  );
}

const tones: Record<JobState, Tone> = {
  passed: "good",
  failed: "bad",
  errored: "caution",
  not_run: "caution",
  cancelled: "plain",
  queued: "plain",
  running: "active",
};

/** Returns the appearance of a job or an attempt, taking caveats and allowed failures into account. */
export function jobAppearance(
  job: Pick<Status, "state"> & { excused?: boolean; caveats?: Caveat[] },
): Appearance {
  const { state, excused, caveats = [] } = job;
  const label = state.replace("_", " ");
  if (caveats.length > 0) {
    return { icon: "partly", tone: "caution", label };
  }
  if (excused) {
    return { icon: state, tone: "plain", label: `${label}, excused` };
  }
  return { icon: state, tone: tones[state], label };
}

/**
 * Returns a caveat's appearance. The label is derived from `code`, so that unknown codes are displayed too.
 */
export function caveatAppearance({ code }: Caveat): Appearance {
  return { icon: "partly", tone: "caution", label: code.replaceAll("_", " ").replace("gpu", "GPU") };
}

/**
 * Returns a run's appearance. A passed run is green only if it is ready to ship. Otherwise, its label says
 * that it has caveats, that it is untrusted, or that it is narrowed (it ran only part of the matrix).
 */
export function runAppearance({ verdict, narrowed, untrusted, ready }: RunSummary): Appearance {
  const notes = `${untrusted ? ", untrusted" : ""}${narrowed.length > 0 ? ", narrowed" : ""}`;
  if (verdict === "passed" && !ready) {
    return { icon: "partly", tone: "caution", label: `passed${notes || " with caveats"}` };
  }
  const appearance: Appearance =
    verdict === "incomplete"
      ? { icon: "not_run", tone: "caution", label: verdict }
      : jobAppearance({ state: verdict ?? "running" });
  return { ...appearance, label: appearance.label + notes };
}

export const releasedAppearance: Appearance = { icon: "released", tone: "active", label: "released" };

export function Badge({ icon, tone, label }: Appearance): JSX.Element {
  return (
    <span class={`badge ${tone}`}>
      <Icon name={icon} />
      {label}
    </span>
  );
}
