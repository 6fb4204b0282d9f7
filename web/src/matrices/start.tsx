import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { MatrixSummary, Run } from "../api/types";
import { Problem } from "../components/notices";
import { Section } from "../components/parts";
import { useAction } from "../hooks";
import { href } from "../router";

/** `matrix` is absent while the text in the editor is no stored revision. */
export function StartRun({ name, matrix }: { name: string; matrix?: MatrixSummary }): JSX.Element {
  const memory = `repository:${name}`;
  const [fields, setFields] = useState({ git: localStorage.getItem(memory) ?? "", ref: "main", tiers: "" });
  const action = useAction();
  const start = (event: Event): void => {
    event.preventDefault();
    const [git, ref] = [fields.git.trim(), fields.ref.trim()];
    const request = {
      matrix_name: name,
      matrix_revision: matrix?.revision,
      source: { git, ref },
      branch: ref,
      tiers: fields.tiers.split(/[\s,]+/).filter(Boolean),
    };
    localStorage.setItem(memory, git);
    action.start(async () => {
      location.hash = href([
        "runs",
        (await call<Run>("runs", { method: "POST", body: JSON.stringify(request) })).id,
      ]);
    });
  };
  const field = (label: string, key: keyof typeof fields): JSX.Element => (
    <label>
      {label}
      <input
        required={key !== "tiers"}
        autocapitalize="off"
        spellcheck={false}
        value={fields[key]}
        onInput={(event) => setFields({ ...fields, [key]: event.currentTarget.value })}
      />
    </label>
  );
  return (
    <Section title="Start a run">
      <form class="stack" onSubmit={start}>
        {field("Git URL", "git")}
        {field("Branch, tag or commit", "ref")}
        {field("Tiers (optional)", "tiers")}
        <Problem error={action.error} />
        <button disabled={!matrix || action.busy}>
          {matrix ? `Run revision ${matrix.revision}` : "Save first to run it"}
        </button>
      </form>
    </Section>
  );
}
