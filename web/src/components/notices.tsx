import type { ComponentChildren, JSX } from "preact";
import type { ApiError } from "../api/client";
import { capitalised } from "../format";
import type { Loaded } from "../hooks";
import { href } from "../router";
import { Icon } from "./status";

export function Problem({ error, onRetry }: { error?: ApiError; onRetry?: () => void }): JSX.Element | null {
  if (!error) {
    return null;
  }
  return (
    <div class="notice bad" role="alert">
      <Icon name="errored" />
      <div>
        <strong>{capitalised(error.message)}.</strong> {error.fix && `${capitalised(error.fix)}. `}
        {error.status === 404 && !error.fix && (
          <>
            It may have been deleted; see the <a href={href(["runs"])}>latest runs</a>.
          </>
        )}
      </div>
      {onRetry && error.status !== 404 && <button onClick={onRetry}>Try again</button>}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** What has loaded, with the reason above it if it could not be loaded, or loaded again. */
export function Pending<Value>(props: {
  loaded: Loaded<Value>;
  children: (value: Value) => ComponentChildren;
}): JSX.Element {
  const { value, error, reload } = props.loaded;
  return (
    <>
      <Problem error={error} onRetry={reload} />
      {value === undefined ? !error && <p class="loading">Loading…</p> : props.children(value)}
    </>
  );
}
