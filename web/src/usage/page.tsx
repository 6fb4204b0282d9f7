import type { JSX } from "preact";
import { fetchAllPages, queryString } from "../api/client";
import type { UsageRow, UsageRowPage } from "../api/types";
import { StackedChart } from "../components/chart";
import { Filter, Section, Table, TruncatedList } from "../components/common";
import { AsyncContent, EmptyState } from "../components/notices";
import { formatDuration, groupBy } from "../format";
import { useDebounced, useLoad, useTitle } from "../hooks";
import { Projects } from "./projects";

const hourMs = 60 * 60 * 1000;
const periods = ["30", "7", "90", "365"];

function formatHours(ms: number): string {
  return (ms / hourMs).toFixed(2);
}

function poolName(pool: string | null): string {
  return pool === null || pool === "" ? "(builds)" : pool;
}

/** Returns the last `count` days in UTC, oldest first. */
function lastDays(count: number): string[] {
  return Array.from({ length: count }, (_, index) =>
    new Date(Date.now() - (count - 1 - index) * 24 * hourMs).toISOString().slice(0, "YYYY-MM-DD".length),
  );
}

/** Charts GPU time and queue time by day. `rows` are grouped by day, and by either project or pool. */
function Charts({ rows, days }: { rows: UsageRow[]; days: string[] }): JSX.Element {
  const seriesOf = (row: UsageRow): string => row.project ?? poolName(row.pool);
  const series = [...new Set(rows.map(seriesOf))].sort();
  const byDay = groupBy(rows, (row) => row.day);
  const chart = (title: string, field: "gpu_time" | "queue_time"): JSX.Element => (
    <StackedChart
      title={title}
      description={`${title} on each day`}
      series={series}
      columns={days.map((day) => ({
        label: day,
        values: series.map((name) => byDay.get(day)?.find((row) => seriesOf(row) === name)?.[field] ?? 0),
      }))}
      format={formatDuration}
    />
  );
  return (
    <>
      {chart("GPU time", "gpu_time")}
      {chart("Queue time", "queue_time")}
    </>
  );
}

function Totals({ rows }: { rows: UsageRow[] }): JSX.Element {
  return (
    <TruncatedList items={rows} noun="row">
      {(shown) => (
        <Table
          label="Totals"
          headings={["Project", "Pool", "GPU-hours", "Attempts", "Queue time", "Mean wait"]}
        >
          {shown.map((row, index) => (
            <tr key={index}>
              <th scope="row">{row.project}</th>
              <td>{poolName(row.pool)}</td>
              <td>{formatHours(row.gpu_time)}</td>
              <td>{row.attempts.toLocaleString("en")}</td>
              <td>{formatDuration(row.queue_time)}</td>
              <td>{row.attempts > 0 && formatDuration(row.queue_time / row.attempts)}</td>
            </tr>
          ))}
        </Table>
      )}
    </TruncatedList>
  );
}

/** The page that shows how much each project and pool is used, and the projects' settings. */
export function UsagePage({ params }: { params: URLSearchParams }): JSX.Element {
  useTitle("Usage");
  const days = lastDays(Number(periods.find((period) => period === params.get("days")) ?? periods[0]));
  const group = params.get("by") === "pool" ? "pool" : "project";
  const filters = {
    from: days[0],
    to: days.at(-1),
    project: params.get("project")?.trim(),
    pool: params.get("pool")?.trim(),
  };
  const path = useDebounced(`usage${queryString(filters)}`, 150);
  const usage = useLoad(
    (signal) =>
      Promise.all([
        fetchAllPages<UsageRowPage>(path, signal),
        fetchAllPages<UsageRowPage>(`${path}&by=day,${group}`, signal),
      ]),
    [path, group],
  );
  return (
    <>
      <h1>Usage</h1>
      <div class="filters">
        <Filter
          label="Period"
          name="days"
          params={params}
          options={periods.map((period, index) => [index === 0 ? "" : period, `Last ${period} days`])}
        />
        <Filter
          label="Chart by"
          name="by"
          params={params}
          options={[
            ["", "Project"],
            ["pool", "Pool"],
          ]}
        />
        <Filter label="Project" name="project" params={params} />
        <Filter label="Pool" name="pool" params={params} />
      </div>
      <AsyncContent loaded={usage}>
        {([totals, daily]) =>
          totals.length === 0 ? (
            <EmptyState title="No matching job ran in this period">
              The filters need the full name.
            </EmptyState>
          ) : (
            <div class="stack">
              <Charts rows={daily} days={days} />
              <Totals rows={totals} />
            </div>
          )
        }
      </AsyncContent>
      <Section title="Projects">
        <Projects />
      </Section>
    </>
  );
}
