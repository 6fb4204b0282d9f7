import type { JSX } from "preact";
import { apiUrl, fetchJson, fetchAllPages, queryString } from "../api/client";
import type {
  Artifact,
  ArtifactPage,
  Attempt,
  AuditReport,
  CaseFailurePage,
  FileReport,
  Job,
  TestCase,
  TestCasePage,
  TestCounts,
} from "../api/types";
import { AsyncContent } from "../components/notices";
import { Prediction } from "../components/outcome";
import { TruncatedList, Section, Table } from "../components/common";
import { Badge, type Appearance, jobAppearance } from "../components/status";
import { caseTitle, formatDuration, formatSize } from "../format";
import { type Loaded, useLoad } from "../hooks";
import { ArchSavings } from "./archs";
import { AuditFindings } from "./findings";

// The results of an attempt other than its log: test cases, the audit, artifacts and outputs.

const maxSummaryLength = 160;

/**
 * Shows a test case's message. A message can have thousands of lines, so it is collapsed to its first line.
 */
function Message({ text, isOpen }: { text: string; isOpen: boolean }): JSX.Element {
  const [firstLine = ""] = text.trim().split("\n", 1);
  if (firstLine === text.trim() && firstLine.length <= maxSummaryLength) {
    return <pre>{firstLine}</pre>;
  }
  return (
    <details open={isOpen}>
      <summary>{firstLine.slice(0, maxSummaryLength)}</summary>
      <pre class="bounded" tabIndex={0}>
        {text}
      </pre>
    </details>
  );
}

function testCaseAppearance({ outcome, earlier_failure }: TestCase): Appearance {
  if (outcome === "passed" && typeof earlier_failure === "string") {
    return { icon: "passed", tone: "caution", label: "flaky" };
  }
  if (outcome === "skipped") {
    return { icon: "not_run", tone: "plain", label: "skipped" };
  }
  return jobAppearance({ state: outcome });
}

/** The section that lists the test cases from an attempt's JUnit report. */
export function Tests(props: { job: Job; attempt: Attempt; counts: TestCounts }): JSX.Element {
  const { job, attempt, counts } = props;
  const loaded = useLoad(
    (signal) =>
      fetchAllPages<TestCasePage>(`jobs/${job.id}/tests${queryString({ attempt: attempt.id })}`, signal),
    [],
  );
  const isExplained = counts.failed > 0 && attempt.id === job.attempt?.id;
  const failures = useLoad(
    (signal) =>
      isExplained
        ? fetchAllPages<CaseFailurePage>(`runs/${job.run}/failures?job=${job.id}`, signal)
        : Promise.resolve([]),
    [isExplained],
  );
  const noteOf = (test: TestCase): string | undefined =>
    test.carried_over
      ? "from an earlier attempt"
      : failures.value?.find((failure) => caseTitle(failure) === caseTitle(test))?.summary;
  const table = (cases: TestCase[]): JSX.Element => (
    <Table label="Test cases" headings={["Result", "Case", "Time"]}>
      {cases.map((test, index) => (
        <tr key={index}>
          <td>
            <Badge {...testCaseAppearance(test)} />
          </td>
          <td class="wraps">
            {caseTitle(test)} <span class="quiet">{noteOf(test)}</span>
            {typeof test.earlier_failure === "string" && test.outcome === "passed" && (
              <Message text={`Failed in an earlier attempt: ${test.earlier_failure}`} isOpen={false} />
            )}
            {test.message && (
              <Message text={test.message} isOpen={index === 0 && test.outcome === "failed"} />
            )}
          </td>
          <td>{formatDuration(test.time)}</td>
        </tr>
      ))}
    </Table>
  );
  return (
    <Section
      title={`Test cases: ${counts.passed} passed, ${counts.failed} failed, ${counts.skipped} skipped`}
    >
      <AsyncContent loaded={loaded}>
        {(cases) =>
          cases.length > 0 && (
            <TruncatedList items={cases} noun="case">
              {table}
            </TruncatedList>
          )
        }
      </AsyncContent>
    </Section>
  );
}

/** The section that shows each audited file's archs, and its predicted outcome on each GPU. */
export function AuditFiles({ job, attempt }: { job: Job; attempt: Attempt }): JSX.Element {
  const loaded = useLoad(
    (signal) =>
      fetchJson<AuditReport>(`jobs/${job.id}/audit${queryString({ attempt: attempt.id })}`, { signal }),
    [],
  );
  const table = (files: FileReport[]): JSX.Element => (
    <Table
      label="Audit"
      class="coverage"
      headings={["File", "Archs", ...(files[0]?.targets.map(({ gpu }) => gpu) ?? [])]}
    >
      {files.map((file) => (
        <tr key={file.path}>
          <th scope="row" class="wraps">
            {file.path}
            {file.one_of && <span class="quiet"> (one of {file.one_of})</span>}
          </th>
          <td class="wraps">{file.archs.map(({ arch }) => arch).join(" ") || "no device code"}</td>
          {file.targets.map((target) => (
            <td key={target.gpu}>
              <Prediction target={target} />
            </td>
          ))}
        </tr>
      ))}
    </Table>
  );
  return (
    <Section title="Audit">
      <AsyncContent loaded={loaded}>
        {({ files, findings = [] }) => (
          <>
            <AuditFindings findings={findings} />
            <TruncatedList items={files} noun="file">
              {table}
            </TruncatedList>
            <ArchSavings files={files} />
          </>
        )}
      </AsyncContent>
    </Section>
  );
}

/** Identifies the files of one attempt of a job. Without `attempt`, they are those of its current result. */
interface FileOwner {
  job: number;
  attempt?: number;
}

/** Loads a build's artifacts or a test's outputs, and loads them again whenever `inputs` change. */
function useFiles({ job, attempt }: FileOwner, inputs: unknown[]): Loaded<Artifact[]> {
  const path = `jobs/${job}/artifacts${queryString({ attempt })}`;
  return useLoad((signal) => fetchAllPages<ArtifactPage>(path, signal), inputs);
}

/** Lists files with their sizes and hashes, as download links. */
function FileList({ files, owner }: { files: Artifact[]; owner: FileOwner }): JSX.Element {
  const downloadUrl = (path: string): string => {
    const encoded = path.split("/").map(encodeURIComponent).join("/");
    return apiUrl(`jobs/${owner.job}/artifacts/${encoded}${queryString({ attempt: owner.attempt })}`);
  };
  return (
    <TruncatedList items={files} noun="file">
      {(shown) => (
        <ul class="files">
          {shown.map(({ path, sha256, size: bytes }) => (
            <li key={path}>
              <a download={path.split("/").at(-1)} href={downloadUrl(path)}>
                {path}
              </a>
              <span class="quiet">{formatSize(bytes)}</span>
              <small class="quiet">
                SHA-256 <code>{sha256}</code>
              </small>
            </li>
          ))}
        </ul>
      )}
    </TruncatedList>
  );
}

/**
 * The section that lists a build's artifacts. For a test job, it lists the artifacts of the build that was
 * tested.
 */
export function Artifacts({ job, attempt }: { job: Job; attempt?: Attempt }): JSX.Element {
  const owner = job.build === null ? { job: job.id, attempt: attempt?.id } : { job: job.build };
  const loaded = useFiles(owner, [job.state, job.reason]);
  return (
    <Section title={job.build ? "Artifacts of its build" : "Artifacts"}>
      <AsyncContent loaded={loaded}>
        {(artifacts) =>
          artifacts.length > 0 ? (
            <FileList files={artifacts} owner={owner} />
          ) : (
            <p class="quiet">
              None. The files listed in a build's <code>artifacts</code> appear here once they are built.
            </p>
          )
        }
      </AsyncContent>
    </Section>
  );
}

/** The section that lists the `outputs` of one attempt of a test. Renders nothing if there are none. */
export function Outputs({ job, attempt }: { job: Job; attempt: Attempt }): JSX.Element | null {
  const owner = { job: job.id, attempt: attempt.id };
  const loaded = useFiles(owner, [attempt.state]);
  if (!loaded.error && !loaded.value?.length) {
    return null;
  }
  return (
    <Section title="Outputs">
      <AsyncContent loaded={loaded}>{(outputs) => <FileList files={outputs} owner={owner} />}</AsyncContent>
    </Section>
  );
}
