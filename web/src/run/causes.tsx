import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Job } from "../api/types";
import { Badge, lookOf } from "../components/status";
import { count } from "../format";
import { href } from "../router";
import { groupByCause } from "./grouping";

/** More would push the grid off the screen. */
const firstFew = 5;

export function Causes({ jobs }: { jobs: Job[] }): JSX.Element | null {
  const [showsAll, setShowsAll] = useState(false);
  const causes = groupByCause(jobs);
  if (causes.length === 0) {
    return null;
  }
  return (
    <ul class="causes" aria-label="Causes">
      {causes.slice(0, showsAll ? undefined : firstFew).map(({ scope, text, jobs: group }) => (
        <li key={group[0].id}>
          <Badge {...lookOf(group[0])} />
          <a href={href(["jobs", group[0].id])}>
            <strong>{scope}:</strong> {text}
          </a>
          <span class="quiet">{count(group.length, "job")}</span>
        </li>
      ))}
      {causes.length > firstFew && (
        <li>
          <button onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? "Show fewer" : `Show all ${causes.length} causes`}
          </button>
        </li>
      )}
    </ul>
  );
}
