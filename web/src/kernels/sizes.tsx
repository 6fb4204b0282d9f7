import type { JSX } from "preact";
import { queryString } from "../api/client";
import type { Run, SizePoint, SizePointPage } from "../api/types";
import { StackedChart } from "../components/chart";
import { Filter, RelativeTime, Table, TruncatedList } from "../components/common";
import { AsyncContent, EmptyState } from "../components/notices";
import { compareVersions, formatSize } from "../format";
import { href } from "../router";
import { useRunList } from "../run/live";

function bytesOf(point: SizePoint, arch: string): number {
  return point.archs.find((share) => share.arch === arch)?.bytes ?? 0;
}

/** Stacks each run's device code by arch, oldest run first. The table below it has the same numbers. */
function SizeChart({ points, archs }: { points: SizePoint[]; archs: string[] }): JSX.Element {
  return (
    <StackedChart
      title="Device code by arch"
      description="The size of each arch's device code in each run"
      series={archs}
      columns={[...points]
        .reverse()
        .map((point) => ({ label: `run ${point.run}`, values: archs.map((arch) => bytesOf(point, arch)) }))}
      format={formatSize}
    />
  );
}

function SizeHistory({ run, entry }: { run: Run; entry: string }): JSX.Element {
  return (
    <AsyncContent loaded={useRunList<SizePointPage>(run, `runs/${run.id}/sizes${queryString({ entry })}`)}>
      {(points) => {
        const archs = [...new Set(points.flatMap((point) => point.archs.map(({ arch }) => arch)))].sort(
          compareVersions,
        );
        return points.length === 0 ? (
          <EmptyState title="This entry has no artifacts">
            Its size is recorded once a build that declares <code>artifacts</code> has ended.
          </EmptyState>
        ) : (
          <div class="stack">
            {archs.length > 0 && <SizeChart points={points} archs={archs} />}
            <TruncatedList items={points} noun="run">
              {(shown) => (
                <Table label="Sizes" headings={["Run", "Started", "Commit", "All artifacts", ...archs]}>
                  {shown.map((point) => (
                    <tr key={point.run}>
                      <th scope="row">
                        <a href={href(["runs", point.run, "changes"])}>Run {point.run}</a>
                      </th>
                      <td>
                        <RelativeTime time={point.created_at} />
                      </td>
                      <td>
                        <code>{point.commit.slice(0, 10)}</code>
                      </td>
                      <td>{formatSize(point.bytes)}</td>
                      {archs.map((arch) => (
                        <td key={arch}>
                          {bytesOf(point, arch) > 0 ? formatSize(bytesOf(point, arch)) : "–"}
                        </td>
                      ))}
                    </tr>
                  ))}
                </Table>
              )}
            </TruncatedList>
          </div>
        );
      }}
    </AsyncContent>
  );
}

/** The tab that charts an entry's size in this run and in the runs before it. */
export function Size({ run, params }: { run: Run; params: URLSearchParams }): JSX.Element {
  const entries = run.jobs.filter(({ kind }) => kind === "build").map(({ entry }) => entry);
  const shown = entries.find((entry) => entry === params.get("entry")) ?? entries[0];
  if (shown === undefined) {
    return <EmptyState title="This run has no build">Only the artifacts of builds have a size.</EmptyState>;
  }
  return (
    <>
      <div class="filters">
        <Filter
          label="Entry"
          name="entry"
          params={new URLSearchParams({ entry: shown })}
          options={entries.map((entry) => [entry, entry])}
        />
      </div>
      <SizeHistory key={shown} run={run} entry={shown} />
    </>
  );
}
