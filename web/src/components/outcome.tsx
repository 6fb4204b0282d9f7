import type { JSX } from "preact";
import type { CoverageTarget, Outcome, Target } from "../api/types";
import type { Tone } from "./status";

const looks: Record<Outcome, [string, Tone]> = {
  native: ["native", "good"],
  jit: ["JIT", "active"],
  unknown: ["unknown", "caution"],
  partial: ["partial", "bad"],
  fails: ["fails", "bad"],
  no_device_code: ["no code", "plain"],
};

export function outcomeWord(outcome: Outcome): string {
  return looks[outcome][0];
}

/** A prediction is always an outline, and never looks like a result. What is not promised is in brackets. */
export function Prediction({ target }: { target: Target & Partial<CoverageTarget> }): JSX.Element {
  const [word, tone] = looks[target.outcome];
  const promised = target.promised ?? true;
  return (
    <span class={`prediction ${promised ? tone : "unpromised"}`} title={target.reason}>
      <span class="unseen">{promised ? "predicted " : "not promised, predicted "}</span>
      {promised ? word : `(${word})`}
    </span>
  );
}
