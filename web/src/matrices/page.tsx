import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { ApiError, call, list, query } from "../api/client";
import type { Check, Matrix, MatrixSummary } from "../api/types";
import { Pending, Problem } from "../components/notices";
import { Section, When } from "../components/parts";
import { useAction, useLoad, useSettled, useTitle } from "../hooks";
import { href, setParams } from "../router";
import { useMay } from "../session";
import { Findings, PlannedCoverage } from "./check";
import { Editor, selectLine } from "./editor";
import { StartRun } from "./start";

const starter = `version: 1
project: my-project

archs: 7.5 8.0 9.0+PTX
pools: [turing, ampere, hopper]

build:
  run: cmake -B build && cmake --build build
  artifacts: [build/selftest]
test:
  run: build/selftest

matrix:
  - cuda: [12.4, 12.9]
`;

interface Stored {
  /** Absent for a name that has never been saved. */
  matrix?: Matrix;
  revisions: MatrixSummary[];
}

function Revisions({ matrix, revisions }: Stored): JSX.Element {
  return (
    <Section title="Revisions">
      <ol class="files">
        {revisions.map(({ name, revision, created_at }) => (
          <li key={revision}>
            <a
              href={href(["matrices", name], { revision })}
              aria-current={revision === matrix?.revision && "true"}
            >
              Revision {revision}
            </a>
            <span class="quiet">
              <When time={created_at} />
            </span>
          </li>
        ))}
      </ol>
    </Section>
  );
}

function Workbench({
  name,
  stored,
  onSaved,
}: {
  name: string;
  stored: Stored;
  onSaved: () => void;
}): JSX.Element {
  const { matrix, revisions } = stored;
  const path = `matrices/${encodeURIComponent(name)}`;
  const mayEdit = useMay("submit");
  const field = useRef<HTMLTextAreaElement>(null);
  const saving = useAction();

  // What has been typed outlasts a reload, a look at another page, and a lost session.
  const draftKey = `draft:${name}@${matrix?.revision ?? 0}`;
  const original = matrix?.text ?? starter;
  const [text, setText] = useState((mayEdit ? localStorage.getItem(draftKey) : null) ?? original);
  const edit = (next: string): void => {
    setText(next);
    if (next === original) {
      localStorage.removeItem(draftKey);
    } else {
      localStorage.setItem(draftKey, next);
    }
  };

  const settled = useSettled(text, 250);
  const check = useLoad(
    (signal) =>
      mayEdit
        ? call<Check>("check", { method: "POST", body: settled, signal })
        : call<Check>(`${path}/check${query({ revision: matrix?.revision })}`, { signal }),
    [settled],
  );
  const isStored = text === matrix?.text;
  const isLatest = matrix?.revision === revisions[0]?.revision;
  const save = (): void =>
    saving.start(async () => {
      await call(path, { method: "PUT", body: text });
      localStorage.removeItem(draftKey);
      onSaved();
    });
  return (
    <>
      <div class="heading">
        <div>
          <h1>{name}</h1>
          <ul class="facts">
            <li>{matrix ? `revision ${matrix.revision} of ${revisions.length}` : "new"}</li>
            {!isStored && <li>not saved</li>}
          </ul>
        </div>
        {mayEdit && (
          <div class="buttons">
            {text !== original && <button onClick={() => edit(original)}>Discard changes</button>}
            <button class="primary" disabled={saving.busy || (isStored && isLatest)} onClick={save}>
              {isStored && isLatest ? "Saved" : `Save as revision ${revisions.length + 1}`}
            </button>
          </div>
        )}
      </div>
      <Problem error={saving.error} />
      <div class="columns">
        <div>
          <Editor
            text={text}
            findings={check.value?.findings ?? []}
            onInput={mayEdit ? edit : undefined}
            field={field}
          />
          {check.value && <PlannedCoverage entries={check.value.entries} />}
        </div>
        <aside class="card" aria-label="About the matrix">
          <Pending loaded={check}>
            {({ findings }) => (
              <Findings findings={findings} onLine={(line) => selectLine(field.current, line)} />
            )}
          </Pending>
          {mayEdit && <StartRun name={name} matrix={isStored ? matrix : undefined} />}
          {matrix && <Revisions {...stored} />}
        </aside>
      </div>
    </>
  );
}

export function MatrixPage({ name, params }: { name: string; params: URLSearchParams }): JSX.Element {
  useTitle(name);
  const revision = params.get("revision");
  const mayEdit = useMay("submit");
  const load = async (signal: AbortSignal): Promise<Stored> => {
    const path = `matrices/${encodeURIComponent(name)}`;
    try {
      const matrix = await call<Matrix>(path + query({ revision }), { signal });
      return { matrix, revisions: await list(`${path}/revisions`, signal) };
    } catch (error) {
      if (error instanceof ApiError && error.status === 404 && mayEdit && revision === null) {
        return { revisions: [] };
      }
      throw error;
    }
  };
  const loaded = useLoad(load, [name, revision]);
  const onSaved = (): void => {
    setParams({ revision: null });
    loaded.reload();
  };
  return (
    <Pending loaded={loaded}>
      {(stored) => <Workbench key={stored.matrix?.revision} name={name} stored={stored} onSaved={onSaved} />}
    </Pending>
  );
}
