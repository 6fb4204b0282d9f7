import type { JSX } from "preact";
import type { Check, Finding } from "../api/types";
import { Prediction } from "../components/outcome";
import { Section, Table } from "../components/parts";
import { Badge } from "../components/status";
import { capitalised, count } from "../format";

/** A large matrix would make typing slow. */
const maxRows = 200;

export function Findings({
  findings,
  onLine,
}: {
  findings: Finding[];
  onLine: (line: number) => void;
}): JSX.Element {
  const errors = findings.filter((finding) => finding.severity === "error").length;
  return (
    <section>
      <h2 aria-live="polite">
        {count(errors, "error")}, {count(findings.length - errors, "warning")}
      </h2>
      <ul class="findings" aria-label="Findings" tabIndex={findings.length > 0 ? 0 : undefined}>
        {findings
          .toSorted((a, b) => a.severity.localeCompare(b.severity))
          .slice(0, maxRows)
          .map(({ severity, line, message, fix }, at) => (
            <li key={at}>
              {severity === "error" ? (
                <Badge icon="failed" tone="bad" word="error" />
              ) : (
                <Badge icon="errored" tone="caution" word="warning" />
              )}
              {line > 0 && (
                <button class="link" onClick={() => onLine(line)}>
                  line {line}
                </button>
              )}
              <p>{message}</p>
              {fix && <p class="quiet">{capitalised(fix)}</p>}
            </li>
          ))}
      </ul>
    </section>
  );
}

export function PlannedCoverage({ entries }: Pick<Check, "entries">): JSX.Element {
  const gpus = entries.find((entry) => entry.coverage.length > 0)?.coverage.map(({ gpu }) => gpu) ?? [];
  return (
    <Section title="Predicted coverage">
      <p class="lead quiet">
        {entries.length === 0
          ? "It shows once the errors are mended."
          : `${count(entries.length, "entry", "entries")}${entries.length > maxRows ? `, of which these are the first ${maxRows}` : ""}, each on its promised driver. What is in brackets is not promised.`}
      </p>
      {entries.length > 0 && (
        <Table label="Predicted coverage" class="coverage" headings={["Entry", "From driver", ...gpus]}>
          {entries.slice(0, maxRows).map(({ id, minimum_driver, coverage }) => (
            <tr key={id}>
              <th scope="row">{id}</th>
              {coverage.length > 0 ? (
                <td>{minimum_driver}</td>
              ) : (
                <td class="quiet" colSpan={gpus.length + 1}>
                  Its archs are known only once it is built.
                </td>
              )}
              {coverage.map((target) => (
                <td key={target.gpu}>
                  <Prediction target={target} />
                </td>
              ))}
            </tr>
          ))}
        </Table>
      )}
    </Section>
  );
}
