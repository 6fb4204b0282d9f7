import type { JSX } from "preact";
import { apiUrl, sendRequest, serverUrl } from "../api/client";
import type { Run } from "../api/types";
import { AsyncContent, ErrorNotice } from "../components/notices";
import { ActionButton, Snippet, SourceName, RelativeTime } from "../components/common";
import { Badge, Icon, releasedAppearance, runAppearance } from "../components/status";
import { formatElapsed, capitalize, hasEnded } from "../format";
import { useAction, useNow, useTitle } from "../hooks";
import { KernelCoverage } from "../kernels/page";
import { Size } from "../kernels/sizes";
import { href } from "../router";
import { useHasRole } from "../session";
import { Causes } from "./causes";
import { FailedCases } from "./failures";
import { Caveats } from "./caveats";
import { Changes } from "./changes";
import { Coverage } from "./coverage";
import { Grid } from "./grid";
import { useLiveRun } from "./live";
import { Timeline } from "./timeline";
import { VerdictBanner } from "./verdict";

const tabs = {
  grid: Grid,
  coverage: Coverage,
  kernels: KernelCoverage,
  size: Size,
  timeline: Timeline,
  changes: Changes,
};

function Elapsed({ run }: { run: Run }): JSX.Element {
  return <>{formatElapsed(run.created_at, run.finished_at, useNow(run.verdict === null))}</>;
}

/** Lists the variables that `--env` gave to every job. A long value is cut off, and has a tooltip. */
function Variables({ env }: Pick<Run, "env">): JSX.Element | null {
  const variables = Object.entries(env);
  if (variables.length === 0) {
    return null;
  }
  return (
    <ul class="variables" aria-label="Variables from --env">
      {variables.map(([name, value]) => (
        <li key={name} title={value}>
          <span class="quiet">--env</span> {name}={value}
        </li>
      ))}
    </ul>
  );
}

/** Shows the command that releases a ready run, or that downloads a released run's files again. */
function ReleaseCommand({ run }: { run: Run }): JSX.Element | null {
  if (!run.ready) {
    return null;
  }
  return (
    <div class="release">
      <p class="quiet">
        {run.released_at === null
          ? "This command releases the run, and downloads its artifacts with their manifest."
          : "The run is released, so it is kept and cannot be retried. This command downloads its artifacts."}
      </p>
      <Snippet text={`gpumatrix release ${run.id} -o DIR --server ${serverUrl()}`} />
    </div>
  );
}

/** The run's title and details, with the Retry and Cancel buttons. A released run has neither button. */
function Heading({ run, onChange }: { run: Run; onChange: () => void }): JSX.Element {
  const action = useAction([run.finished_at]);
  const post = (verb: string) => (): void =>
    action.start(() => sendRequest(`runs/${run.id}/${verb}`, { method: "POST" }).then(onChange));
  const { project, branch, source } = run;
  const canRetry = run.jobs.some(({ state }) => hasEnded(state) && state !== "passed");
  return (
    <>
      <div class="heading">
        <div>
          <h1>
            {project} <span class="quiet">run {run.id}</span>{" "}
            {run.released_at !== null && (
              <span title={new Date(run.released_at).toLocaleString()}>
                <Badge {...releasedAppearance} />
              </span>
            )}
          </h1>
          <ul class="facts">
            {branch && (
              <li>
                <a href={href(["runs"], { project, branch })}>{branch}</a>
              </li>
            )}
            <li>
              {source.commit && "commit "}
              <SourceName run={run} />
            </li>
            {run.tag && (
              <li>
                tag <code>{run.tag}</code>
              </li>
            )}
            {run.matrix_name && (
              <li>
                <a href={href(["matrices", run.matrix_name], { revision: run.matrix_revision })}>
                  {run.matrix_name}@{run.matrix_revision}
                </a>
              </li>
            )}
            {run.strict && <li>strict</li>}
            {run.tiers.length > 0 && <li>with {run.tiers.join(", ")}</li>}
            <li>
              <RelativeTime time={run.created_at} />
            </li>
            <li>
              <Elapsed run={run} />
            </li>
            {run.verdict !== null && (
              <li>
                <a href={apiUrl(`runs/${run.id}/manifest`)}>manifest</a>
              </li>
            )}
          </ul>
          <Variables env={run.env} />
        </div>
        {useHasRole("submit") && run.released_at === null && (
          <div class="buttons">
            <ActionButton disabled={action.busy || !canRetry} onClick={post("retry")}>
              Retry failed
            </ActionButton>
            <ActionButton disabled={action.busy || run.verdict !== null} onClick={post("cancel")}>
              Cancel run
            </ActionButton>
          </div>
        )}
      </div>
      <ErrorNotice error={action.error} />
    </>
  );
}

/** The page of one run: its verdict, followed by the selected tab. */
export function RunPage({
  id,
  tab,
  params,
}: {
  id: number;
  tab: string;
  params: URLSearchParams;
}): JSX.Element {
  const live = useLiveRun(id);
  useTitle(live.value ? `Run ${id}: ${runAppearance(live.value).label}` : `Run ${id}`);
  const [shown, Tab] = Object.entries(tabs).find(([name]) => name === tab) ?? ["grid", Grid];
  const isReconnecting = live.value !== undefined && live.error !== undefined && live.error.status !== 404;
  return (
    <AsyncContent loaded={isReconnecting ? { ...live, error: undefined } : live}>
      {(run) => (
        <>
          {isReconnecting && (
            <div class="notice caution" role="status">
              <Icon name="running" />
              The connection was lost, so this page may be out of date. It will update when the server is
              back.
            </div>
          )}
          <Heading run={run} onChange={live.reload} />
          <VerdictBanner run={run}>
            <Causes run={run} />
            <FailedCases run={run} />
            <Caveats run={run} />
            <ReleaseCommand run={run} />
          </VerdictBanner>
          <nav class="tabs" aria-label="Views of the run">
            {Object.keys(tabs).map((name) => (
              <a
                key={name}
                href={href(name === "grid" ? ["runs", id] : ["runs", id, name])}
                aria-current={name === shown && "page"}
              >
                {capitalize(name)}
              </a>
            ))}
          </nav>
          <Tab run={run} params={params} />
        </>
      )}
    </AsyncContent>
  );
}
