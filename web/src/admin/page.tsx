import type { JSX } from "preact";
import { fetchJson, queryString } from "../api/client";
import type { ActionPage } from "../api/types";
import { Filter, Pager, RelativeTime, Section, Table } from "../components/common";
import { AsyncContent } from "../components/notices";
import { useDebounced, useLoad, useTitle } from "../hooks";
import { Tokens } from "./tokens";

/** The page on which an admin manages tokens, and sees who changed what. */
export function AdminPage({ params }: { params: URLSearchParams }): JSX.Element {
  useTitle("Admin");
  const filters = Object.fromEntries(
    ["project", "actor", "subject", "cursor"].map((name) => [name, params.get(name)?.trim()]),
  );
  const path = useDebounced(`actions${queryString(filters)}`, 150);
  const actions = useLoad((signal) => fetchJson<ActionPage>(path, { signal }), [path]);
  return (
    <>
      <h1>Admin</h1>
      <Tokens onChange={actions.reload} />
      <Section title="Who changed what">
        <div class="filters">
          <Filter label="Project" name="project" params={params} />
          <Filter label="Actor" name="actor" params={params} />
          <Filter label="Subject" name="subject" params={params} placeholder="run 7" />
        </div>
        <AsyncContent loaded={actions}>
          {({ items, next }) => (
            <>
              <Table label="Actions" headings={["Time", "Actor", "Action", "Subject", "Project"]}>
                {items.map((action) => (
                  <tr key={action.id}>
                    <td>
                      <RelativeTime time={action.time} />
                    </td>
                    <td class="wraps">{action.token === null ? "(data folder)" : action.actor}</td>
                    <td>{action.kind.replace("_", " ")}</td>
                    <td>{action.subject}</td>
                    <td>{action.project}</td>
                  </tr>
                ))}
              </Table>
              <Pager cursor={filters.cursor} next={next} />
            </>
          )}
        </AsyncContent>
      </Section>
    </>
  );
}
