import type { JSX } from "preact";
import type { ArchShare, FileReport } from "../api/types";
import { Table, TruncatedList } from "../components/common";
import { Prediction } from "../components/outcome";
import { formatSize } from "../format";

/** Shows what each GPU that uses an arch would run without it. */
function Fallbacks({ share }: { share: ArchShare }): JSX.Element {
  if (!share.fallbacks?.length) {
    return <span class="quiet">No promised GPU uses it</span>;
  }
  return (
    <>
      {share.fallbacks.map(({ gpu, archs, outcome }) => (
        <div key={gpu}>
          {gpu}: <Prediction target={{ gpu, outcome, reason: "", minimum_driver: null }} />{" "}
          {outcome !== "fails" && archs.join(", ")}
        </div>
      ))}
    </>
  );
}

/** Shows how much dropping each arch from each file would save, largest first, and what that would cost. */
export function ArchSavings({ files }: { files: FileReport[] }): JSX.Element | null {
  const rows = files
    .flatMap(({ path, archs }) => archs.filter((share) => share.fallbacks).map((share) => ({ path, share })))
    .sort((left, right) => right.share.bytes - left.share.bytes);
  if (rows.length === 0) {
    return null;
  }
  return (
    <details>
      <summary>What dropping an arch would save</summary>
      <TruncatedList items={rows} noun="arch">
        {(shown) => (
          <Table label="Savings by arch" headings={["File", "Arch", "Saves", "Its GPUs would then run"]}>
            {shown.map(({ path, share }) => (
              <tr key={`${path} ${share.arch}`}>
                <th scope="row" class="wraps">
                  {path}
                </th>
                <td>{share.arch}</td>
                <td>{formatSize(share.bytes)}</td>
                <td>
                  <Fallbacks share={share} />
                </td>
              </tr>
            ))}
          </Table>
        )}
      </TruncatedList>
    </details>
  );
}
