import type { ComponentChildren, JSX, RefObject } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import type { RunSummary } from "../api/types";
import { formatTimeAgo, formatCount } from "../format";
import { href, hrefWith, setParams } from "../router";

// Small components that several pages share.

/** Shows a time such as "5 min ago", with the exact time as a tooltip. */
export function RelativeTime({ time }: { time: string }): JSX.Element {
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {formatTimeAgo(time)}
    </time>
  );
}

/** Identifies a run's source by its commit, or else by the hash of the uploaded archive or by the git ref. */
export function SourceName({ run: { source, dirty } }: { run: RunSummary }): JSX.Element {
  return (
    <span title={source.commit || (source.sha256 ?? source.git)}>
      {!source.commit && source.sha256 && <span class="quiet">upload </span>}
      <code>{(source.commit || source.sha256)?.slice(0, 10) ?? source.ref}</code>
      {dirty && <span class="quiet"> with uncommitted changes</span>}
    </span>
  );
}

/**
 * A button that performs an action. It ignores the second click of a double click, because the first click
 * may have changed what is under the pointer. For the same reason, opposite actions such as Drain and Resume
 * should be separate buttons that are disabled rather than hidden.
 */
export function ActionButton(props: {
  onClick: () => void;
  disabled?: boolean;
  class?: string;
  label?: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <button
      type="button"
      class={props.class}
      aria-label={props.label}
      disabled={props.disabled}
      onClick={(event) => event.detail <= 1 && props.onClick()}
    >
      {props.children}
    </button>
  );
}

export function JobLinks({ jobs }: { jobs: number[] }): JSX.Element {
  return (
    <>
      {jobs.map((job) => (
        <a key={job} href={href(["jobs", job])}>
          job {job}
        </a>
      ))}
    </>
  );
}

const maxNamedNeeds = 3;

/** Names the entries that an entry needs, below its name in a table. Renders nothing if it needs none. */
export function NeededEntries({ entries }: { entries: string[] }): JSX.Element | null {
  if (entries.length === 0) {
    return null;
  }
  const named = entries.slice(0, maxNamedNeeds);
  const unnamed = entries.slice(maxNamedNeeds);
  return (
    <small class="needs">
      needs{" "}
      <span>
        {named.map((entry) => (
          <span key={entry}>{entry} </span>
        ))}
        {unnamed.length > 0 && <span title={unnamed.join("\n")}>and {unnamed.length} more</span>}
      </span>
    </small>
  );
}

/** Links to the first and the next page of a list. `cursor` is that of the page that is shown. */
export function Pager(props: {
  cursor?: string;
  next: string | null;
  firstLabel?: string;
  nextLabel?: string;
}): JSX.Element {
  const { cursor, next, firstLabel = "Newest", nextLabel = "Older" } = props;
  return (
    <nav class="pager" aria-label="Pages">
      {cursor && <a href={hrefWith({ cursor: null })}>← {firstLabel}</a>}
      {next && <a href={hrefWith({ cursor: next })}>{nextLabel} →</a>}
    </nav>
  );
}

export function Section({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <section>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** Returns true while the element is wider than its parent. */
function useOverflow(element: RefObject<HTMLElement>): boolean {
  const [overflows, setOverflows] = useState(false);
  useEffect(() => {
    const inner = element.current;
    const outer = inner?.parentElement;
    if (!inner || !outer) {
      return undefined;
    }
    const observer = new ResizeObserver(() => setOverflows(inner.offsetWidth > outer.clientWidth));
    observer.observe(inner);
    observer.observe(outer);
    return () => observer.disconnect();
  }, []);
  return overflows;
}

/**
 * A table in its own scroll area, which the keyboard can scroll too. With `headings`, the children are the
 * body's rows. Without them, the children must supply the `thead` and `tbody`.
 */
export function Table(props: {
  label: string;
  headings?: string[];
  class?: string;
  children: ComponentChildren;
}): JSX.Element {
  const table = useRef<HTMLTableElement>(null);
  const overflows = useOverflow(table);
  return (
    <div
      class={overflows ? "card scroller overflows" : "card scroller"}
      role="region"
      aria-label={props.label}
      tabIndex={0}
    >
      <table class={props.class} ref={table}>
        {props.headings && (
          <thead>
            <tr>
              {props.headings.map((heading) => (
                <th key={heading} scope="col">
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
        )}
        {props.headings ? <tbody>{props.children}</tbody> : props.children}
      </table>
    </div>
  );
}

const initialItemCount = 20;

/** Renders the first items of a long list, with a button that shows the rest. */
export function TruncatedList<Item>(props: {
  items: Item[];
  noun: string;
  children: (items: Item[]) => JSX.Element;
}): JSX.Element {
  const [showsAll, setShowsAll] = useState(false);
  const isTruncated = !showsAll && props.items.length > initialItemCount;
  return (
    <>
      {props.children(isTruncated ? props.items.slice(0, initialItemCount) : props.items)}
      {isTruncated && (
        <button class="more" onClick={() => setShowsAll(true)}>
          Show all {formatCount(props.items.length, props.noun)}
        </button>
      )}
    </>
  );
}

interface FilterProps {
  label: string;
  /** The URL parameter that stores the filter's value. */
  name: string;
  params: URLSearchParams;
  /** The value and label of each option of a drop-down list. If omitted, the filter is a text field. */
  options?: [string, string][];
  /** Completions for the text field. */
  suggestions?: string[];
  placeholder?: string;
}

/** A filter whose value is kept in the URL. Changing it returns to the first page of results. */
export function Filter({ label, name, params, options, suggestions, placeholder }: FilterProps): JSX.Element {
  const listId = useId();
  const value = params.get(name) ?? "";
  const onChange = (event: { currentTarget: { value: string } }): void =>
    setParams({ [name]: event.currentTarget.value, cursor: null });
  return (
    <label>
      <span>{label}</span>
      {options ? (
        <select value={value} onChange={onChange}>
          {options.map(([option, text]) => (
            <option key={option} value={option}>
              {text}
            </option>
          ))}
        </select>
      ) : (
        <input
          type="search"
          autocapitalize="off"
          spellcheck={false}
          placeholder={placeholder}
          list={suggestions && listId}
          value={value}
          onInput={onChange}
        />
      )}
      {suggestions && (
        <datalist id={listId}>
          {[...new Set(suggestions)].map((text) => (
            <option key={text} value={text} />
          ))}
        </datalist>
      )}
    </label>
  );
}

/** Shows a command with a Copy button. Browsers allow clipboard access only in a secure context. */
export function Snippet({ text }: { text: string }): JSX.Element {
  const [copied, setCopied] = useState("");
  const copy = (): void => void navigator.clipboard.writeText(text).then(() => setCopied(text));
  return (
    <div class="snippet">
      <pre>{text}</pre>
      {isSecureContext && <button onClick={copy}>{copied === text ? "Copied" : "Copy"}</button>}
    </div>
  );
}
