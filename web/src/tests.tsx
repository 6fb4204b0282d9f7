import type { JSX } from "preact";
import { fetchJson, queryString } from "./api/client";
import type { CaseHistory, CaseHistoryPage } from "./api/types";
import { Filter, Pager, Table } from "./components/common";
import { AsyncContent, EmptyState } from "./components/notices";
import { caseTitle, formatDuration, groupBy } from "./format";
import { useDebounced, useLoad, useTitle } from "./hooks";
import { href } from "./router";

const pageSize = 50;
const resultTones = { passed: "good", failed: "bad", flaky: "caution", skipped: "plain" };

/** Draws a case's latest results as a row of bars, oldest first. */
function RecentResults({ results }: { results: CaseHistory["recent"] }): JSX.Element {
  const counts = [...groupBy(results, (result) => result)]
    .map(([result, all]) => `${all.length} ${result}`)
    .join(", ");
  return (
    <span class="recent" role="img" aria-label={counts} title={counts}>
      {results.map((result, index) => (
        <i key={index} class={resultTones[result]} />
      ))}
    </span>
  );
}

function Row({ test }: { test: CaseHistory }): JSX.Element {
  return (
    <tr>
      <th scope="row" class="wraps">
        <a href={href(["jobs", test.job])}>{caseTitle(test)}</a>
      </th>
      <td>{formatDuration(test.time)}</td>
      <td>{test.flakes}</td>
      <td>
        <RecentResults results={test.recent} />
      </td>
      <td>{test.project}</td>
      <td class="wraps">
        {test.entry} {test.test}
      </td>
      <td>{test.pool}</td>
    </tr>
  );
}

/** The page that lists the slowest or the flakiest test cases. */
export function TestsPage({ params }: { params: URLSearchParams }): JSX.Element {
  useTitle("Tests");
  const filters = Object.fromEntries(
    ["project", "pool", "entry", "flaky", "cursor"].map((name) => [name, params.get(name)?.trim()]),
  );
  const path = useDebounced(`tests${queryString({ ...filters, limit: pageSize })}`, 150);
  const cases = useLoad((signal) => fetchJson<CaseHistoryPage>(path, { signal }), [path]);
  return (
    <>
      <h1>Tests</h1>
      <div class="filters">
        <Filter
          label="Show"
          name="flaky"
          params={params}
          options={[
            ["", "Slowest cases"],
            ["true", "Flakiest cases"],
          ]}
        />
        <Filter label="Project" name="project" params={params} />
        <Filter label="Entry" name="entry" params={params} />
        <Filter label="Pool" name="pool" params={params} />
      </div>
      <AsyncContent loaded={cases}>
        {({ items, next }) =>
          items.length === 0 ? (
            <EmptyState title={filters.flaky ? "No case is known to be flaky" : "No case matches"}>
              Cases are recorded for each test that has the key <code>runner</code> or <code>junit</code>. The
              filters need the full name.
            </EmptyState>
          ) : (
            <>
              <Table
                label="Test cases"
                headings={["Case", "Time", "Flakes", "Recent results", "Project", "Test", "Pool"]}
              >
                {items.map((test, index) => (
                  <Row key={index} test={test} />
                ))}
              </Table>
              <Pager cursor={filters.cursor} next={next} firstLabel="First" nextLabel="More" />
            </>
          )
        }
      </AsyncContent>
    </>
  );
}
