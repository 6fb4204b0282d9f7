import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { fetchAllPages, fetchJson, sendRequest } from "../api/client";
import type { CreatedToken, Token, TokenPage } from "../api/types";
import { ActionButton, RelativeTime, Section, Snippet, Table } from "../components/common";
import { AsyncContent, ErrorNotice } from "../components/notices";
import { useAction, useLoad } from "../hooks";

const dayMs = 24 * 60 * 60 * 1000;

function createToken(form: HTMLFormElement): Promise<CreatedToken> {
  const fields = new FormData(form);
  const field = (name: string): string => (fields.get(name) as string).trim();
  const request = {
    name: field("name"),
    role: field("role"),
    projects: field("projects") === "" ? [] : field("projects").split(/[\s,]+/),
    expires_at: field("days") === "" ? null : new Date(Date.now() + Number(field("days")) * dayMs),
    untrusted: fields.has("untrusted"),
  };
  return fetchJson("tokens", { method: "POST", body: JSON.stringify(request) });
}

function NewTokenForm({ onCreated }: { onCreated: () => void }): JSX.Element {
  const [created, setCreated] = useState<CreatedToken>();
  const action = useAction();
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    action.start(async () => {
      setCreated(await createToken(form));
      form.reset();
      onCreated();
    });
  };
  return (
    <>
      <form class="filters" aria-label="New token" onSubmit={submit}>
        <label>
          Name <input name="name" required />
        </label>
        <label>
          Role
          <select name="role">
            {["read", "submit", "worker", "admin"].map((role) => (
              <option key={role}>{role}</option>
            ))}
          </select>
        </label>
        <label>
          Projects <input name="projects" placeholder="all" />
        </label>
        <label>
          Days until it expires <input name="days" type="number" min="1" max="36500" placeholder="never" />
        </label>
        <label class="checkbox">
          <input name="untrusted" type="checkbox" /> Untrusted
        </label>
        <button type="submit" disabled={action.busy}>
          Create token
        </button>
      </form>
      <ErrorNotice error={action.error} />
      {created && (
        <div class="new-token" role="status">
          <p>Copy the token “{created.name}” now. It cannot be shown again.</p>
          <Snippet text={created.secret} />
        </div>
      )}
    </>
  );
}

function describeValidity({ revoked_at, expires_at }: Token): string {
  if (revoked_at !== null) {
    return "revoked";
  }
  if (expires_at === null) {
    return "valid";
  }
  const expiry = new Date(expires_at);
  return expiry.getTime() <= Date.now() ? "expired" : `valid until ${expiry.toLocaleString()}`;
}

/** Lists, creates and revokes tokens. */
export function Tokens({ onChange }: { onChange: () => void }): JSX.Element {
  const tokens = useLoad((signal) => fetchAllPages<TokenPage>("tokens", signal), []);
  const revoking = useAction();
  const reload = (): void => {
    tokens.reload();
    onChange();
  };
  // Revoking cannot be undone, so it takes a second click.
  const [selected, setSelected] = useState<number>();
  const revoke = (id: number): void => {
    if (selected === id) {
      setSelected(undefined);
      revoking.start(() => sendRequest(`tokens/${id}`, { method: "DELETE" }).then(reload));
    } else {
      setSelected(id);
    }
  };
  return (
    <Section title="Tokens">
      <NewTokenForm onCreated={reload} />
      <ErrorNotice error={revoking.error} />
      <AsyncContent loaded={tokens}>
        {(items) => (
          <Table label="Tokens" headings={["Id", "Name", "Role", "Projects", "Created", "State", "Action"]}>
            {items.map((token) => (
              <tr key={token.id}>
                <th scope="row">{token.id}</th>
                <td class="wraps">{token.name}</td>
                <td>
                  {token.role}
                  {token.untrusted && ", untrusted"}
                </td>
                <td class="wraps">{token.projects.join(", ") || "all"}</td>
                <td>
                  <RelativeTime time={token.created_at} />
                </td>
                <td>{describeValidity(token)}</td>
                <td>
                  <ActionButton disabled={token.revoked_at !== null} onClick={() => revoke(token.id)}>
                    {selected === token.id ? "Confirm" : "Revoke"}
                  </ActionButton>
                </td>
              </tr>
            ))}
          </Table>
        )}
      </AsyncContent>
    </Section>
  );
}
