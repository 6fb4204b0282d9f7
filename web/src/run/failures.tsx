import type { JSX } from "preact";
import type { CaseFailurePage, Run } from "../api/types";
import { Table, TruncatedList } from "../components/common";
import { caseTitle, formatCount } from "../format";
import { href } from "../router";
import { useRunList } from "./live";

function FailureTable({ run }: { run: Run }): JSX.Element | null {
  const { value } = useRunList<CaseFailurePage>(run, `runs/${run.id}/failures`);
  if (!value?.length) {
    return null;
  }
  return (
    <details class="failures" open={value.length <= 5}>
      <summary>{formatCount(value.length, "failed case")}</summary>
      <TruncatedList items={value} noun="case">
        {(failures) => (
          <Table label="Failed cases" headings={["Case", "History", "Jobs"]}>
            {failures.map((failure) => (
              <tr key={`${failure.test} ${caseTitle(failure)}`}>
                <th scope="row" class="wraps">
                  <a href={href(["jobs", ...failure.jobs.slice(0, 1)])}>{caseTitle(failure)}</a>
                </th>
                <td class="wraps">{failure.summary}</td>
                <td>{failure.jobs.length}</td>
              </tr>
            ))}
          </Table>
        )}
      </TruncatedList>
    </details>
  );
}

/** Lists the cases that failed in a run, and says whether each is new, flaky or confined to some GPUs. */
export function FailedCases({ run }: { run: Run }): JSX.Element | null {
  return run.jobs.some((job) => job.attempt?.tests?.failed) ? <FailureTable run={run} /> : null;
}
