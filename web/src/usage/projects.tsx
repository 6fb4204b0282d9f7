import type { JSX } from "preact";
import { fetchAllPages } from "../api/client";
import type { ProjectPage } from "../api/types";
import { Table, TruncatedList } from "../components/common";
import { AsyncContent } from "../components/notices";
import { useLoad } from "../hooks";

const headings = ["Project", "Visibility", "GPUs in use", "Highest priority", "Pools", "Repositories"];

/** Lists the settings that the server's config gives each project. */
export function Projects(): JSX.Element {
  const projects = useLoad((signal) => fetchAllPages<ProjectPage>("projects", signal), []);
  return (
    <AsyncContent loaded={projects}>
      {(items) => (
        <TruncatedList items={items} noun="project">
          {(shown) => (
            <Table label="Project settings" headings={headings}>
              {shown.map((project) => (
                <tr key={project.name}>
                  <th scope="row">{project.name}</th>
                  <td>{project.visibility}</td>
                  <td>
                    {project.busy_gpus}
                    {project.max_gpus !== null && ` of ${project.max_gpus}`}
                  </td>
                  <td>{project.max_priority ?? "any"}</td>
                  <td class="wraps">{project.pools.join(", ") || "any"}</td>
                  <td class="wraps">{project.repositories.join(", ") || "any"}</td>
                </tr>
              ))}
            </Table>
          )}
        </TruncatedList>
      )}
    </AsyncContent>
  );
}
