import type { JSX } from "preact";
import { fetchJson, queryString } from "./api/client";
import type { Branch, BranchPage, RunSummary, RunSummaryPage } from "./api/types";
import { EmptyState, AsyncContent, ErrorNotice } from "./components/notices";
import { Filter, Pager, SourceName, Table, RelativeTime } from "./components/common";
import { Badge, releasedAppearance, runAppearance } from "./components/status";
import { formatElapsed, capitalize } from "./format";
import { useLoad, useDebounced, useTitle } from "./hooks";
import { href } from "./router";
import { useHasRole } from "./session";

const pageSize = 25;
const verdicts = ["running", "passed", "failed", "incomplete", "cancelled"];

function Row({ run }: { run: RunSummary }): JSX.Element {
  return (
    <tr>
      <th scope="row">
        <a href={href(["runs", run.id])}>Run {run.id}</a>
      </th>
      <td>
        <Badge {...runAppearance(run)} /> {run.released_at !== null && <Badge {...releasedAppearance} />}
      </td>
      <td>{run.project}</td>
      <td class="wraps">{run.branch}</td>
      <td class="wraps">
        <SourceName run={run} />
        {run.tag && <span class="quiet"> tag {run.tag}</span>}
      </td>
      <td>
        <RelativeTime time={run.created_at} />
      </td>
      <td>{formatElapsed(run.created_at, run.finished_at, Date.now())}</td>
    </tr>
  );
}

/**
 * Returns the most recent branches that match the filters, to suggest in the filter fields. Errors are
 * ignored, because the filters work without suggestions.
 */
function useBranches(project: string | null, search: string | null): Branch[] {
  const path = useDebounced(`branches${queryString({ project, search, limit: 200 })}`, 150);
  return useLoad((signal) => fetchJson<BranchPage>(path, { signal }), [path]).value?.items ?? [];
}

function NoRuns(): JSX.Element {
  return useHasRole("submit") ? (
    <EmptyState title="No runs yet">
      In your project, run <code>gpumatrix submit</code>, or start a run from a{" "}
      <a href={href(["matrices"])}>stored matrix</a>.
    </EmptyState>
  ) : (
    <EmptyState title="No runs yet">
      To start a run, you need a token with the <code>submit</code> role.
    </EmptyState>
  );
}

/** The page that lists runs, newest first. */
export function RunsPage({ params }: { params: URLSearchParams }): JSX.Element {
  useTitle("Runs");
  const filters = Object.fromEntries(
    ["project", "branch", "verdict", "released", "artifact", "cursor"].map((name) => [
      name,
      params.get(name)?.trim(),
    ]),
  );
  const path = useDebounced(`runs${queryString({ ...filters, limit: pageSize })}`, 150);
  const runs = useLoad(
    (signal) => fetchJson<RunSummaryPage>(path, { signal }),
    [path],
    () => 3000,
  );
  const emptyState = Object.values(filters).some(Boolean) ? (
    <EmptyState title="No run matches">
      The project and branch filters need the full name. <a href={href(["runs"])}>Show all runs</a>.
    </EmptyState>
  ) : (
    <NoRuns />
  );
  const projects = useBranches(null, null).map(({ project }) => project);
  const branches = useBranches(params.get("project"), params.get("branch")).map(({ branch }) => branch);
  return (
    <>
      <h1>Runs</h1>
      <div class="filters">
        <Filter label="Project" name="project" params={params} suggestions={projects} />
        <Filter label="Branch" name="branch" params={params} suggestions={branches} />
        <Filter
          label="Verdict"
          name="verdict"
          params={params}
          options={[["", "Any"], ...verdicts.map((name): [string, string] => [name, capitalize(name)])]}
        />
        <Filter
          label="Release"
          name="released"
          params={params}
          options={[
            ["", "Any"],
            ["true", "Released"],
          ]}
        />
        <Filter label="Artifact" name="artifact" params={params} placeholder="SHA-256 hash" />
      </div>
      {/* If the server rejected a filter, hide the previous list, which does not match it. */}
      {runs.error?.status === 400 ? (
        <ErrorNotice error={runs.error} />
      ) : (
        <AsyncContent loaded={runs}>
          {({ items, next }) =>
            items.length === 0 ? (
              emptyState
            ) : (
              <>
                <Table
                  label="Runs"
                  headings={["Run", "Verdict", "Project", "Branch", "Commit", "Started", "Time"]}
                >
                  {items.map((run) => (
                    <Row key={run.id} run={run} />
                  ))}
                </Table>
                <Pager cursor={filters.cursor} next={next} />
              </>
            )
          }
        </AsyncContent>
      )}
    </>
  );
}
