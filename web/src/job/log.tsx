import type { CSSProperties, JSX, TargetedEvent } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type ApiError, apiUrl, query } from "../api/client";
import { follow } from "../api/follow";
import { count } from "../format";
import { useRedraw } from "../hooks";
import { hrefWith } from "../router";
import type { Stroke } from "./ansi";
import { Lines } from "./lines";

/** As in the style sheet. */
const lineHeight = 20;
const linesBeyondSight = 20;
/** A log has no heartbeat, so a quiet job is asked again now and then. */
const patienceMs = 120_000;

function useLines(path: string): { lines: Lines; isWhole: boolean; error?: ApiError } {
  const lines = useMemo(() => new Lines(), [path]);
  const [state, setState] = useState<{ isWhole: boolean; error?: ApiError }>({ isWhole: false });
  const redraw = useRedraw();
  useEffect(() => {
    const stop = new AbortController();
    void follow(
      {
        path: () => `${path}&follow=1&offset=${lines.bytes}`,
        patienceMs,
        onOpen: () => setState({ isWhole: false }),
        onBytes: (bytes) => {
          lines.append(bytes);
          redraw();
        },
        isWhole: () => {
          setState({ isWhole: true });
          return true;
        },
        onTrouble: (error) => setState({ isWhole: false, error }),
      },
      stop.signal,
    );
    return () => stop.abort();
  }, [lines]);
  return { lines, ...state };
}

function StrokeView({
  stroke: { text, pen },
  sought,
}: {
  stroke: Stroke;
  sought: RegExp | null;
}): JSX.Element {
  const css = (colour?: number | string): string | undefined =>
    typeof colour === "number" ? `var(--ansi-${colour % 8})` : colour;
  const style: CSSProperties = {
    // The named colours are made to be read on the log's own dark ground.
    color: typeof pen.background === "number" ? "black" : css(pen.colour),
    backgroundColor: css(pen.background),
    fontWeight: pen.bold ? "bold" : undefined,
    fontStyle: pen.italic ? "italic" : undefined,
    textDecoration: pen.underline ? "underline" : undefined,
  };
  return (
    <span style={style}>
      {sought
        ? text.split(sought).map((part, at) => (at % 2 === 1 ? <mark key={at}>{part}</mark> : part))
        : text}
    </span>
  );
}

export function Log({ job, attempt, line }: { job: number; attempt: number; line: number }): JSX.Element {
  const path = `jobs/${job}/log${query({ attempt })}`;
  const { lines, isWhole, error } = useLines(path);
  const box = useRef<HTMLDivElement>(null);
  const redraw = useRedraw();
  const [text, setText] = useState("");
  const [step, setStep] = useState(0);
  const matches = useMemo(() => (text ? lines.search(text) : []), [text, lines, lines.bytes]);
  const position = ((step % matches.length) + matches.length) % matches.length;
  const linked = line > 0 ? line - 1 - lines.dropped : undefined;
  const chosen = matches[position] ?? linked;

  // It stays at the end, where a cause usually is, until a line is chosen or the reader scrolls up.
  const follows = useRef(true);
  const isThere = chosen !== undefined && chosen < lines.length;
  useLayoutEffect(() => {
    if (box.current && isThere) {
      follows.current = false;
      const offset = chosen * lineHeight - box.current.scrollTop;
      if (offset < 0 || offset > box.current.clientHeight - lineHeight) {
        box.current.scrollTop = chosen * lineHeight - box.current.clientHeight / 2;
      }
    }
  }, [chosen, isThere]);
  useLayoutEffect(() => {
    if (follows.current) {
      box.current?.scrollTo({ top: box.current.scrollHeight });
    }
  }, [lines.bytes]);
  const lastTop = useRef(0);
  const onScroll = ({
    currentTarget: { scrollTop, scrollHeight, clientHeight },
  }: TargetedEvent<HTMLDivElement>): void => {
    const isAtEnd = scrollHeight - scrollTop - clientHeight < lineHeight;
    follows.current = chosen === undefined && (isAtEnd || (follows.current && scrollTop >= lastTop.current));
    lastTop.current = scrollTop;
    redraw();
  };

  const inSight = Math.ceil(innerHeight / lineHeight);
  const top = follows.current
    ? lines.length - inSight
    : Math.floor((box.current?.scrollTop ?? 0) / lineHeight);
  const first = Math.max(top - linesBeyondSight, 0);
  const shown = Array.from(
    { length: Math.min(inSight + 2 * linesBeyondSight, lines.length - first) },
    (_, at) => first + at,
  );
  const sought = text ? new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i") : null;
  const progress = error ? "reconnecting" : "live";
  return (
    <section class="log">
      <header>
        <h2>Log</h2>
        <span class="quiet">
          {count(lines.dropped + lines.length, "line")}
          {!isWhole && `, ${progress}`}
          {lines.dropped > 0 && `; the first ${lines.dropped} are only in the raw log`}
        </span>
        <span role="status">
          {text && (matches.length > 0 ? `${position + 1} of ${matches.length}` : "no match")}
        </span>
        <input
          type="search"
          aria-label="Search the log"
          placeholder="Search"
          value={text}
          onInput={(event) => {
            setText(event.currentTarget.value);
            setStep(0);
          }}
          onKeyDown={(event) => event.key === "Enter" && setStep(step + (event.shiftKey ? -1 : 1))}
        />
        <button aria-label="Previous match" disabled={matches.length < 2} onClick={() => setStep(step - 1)}>
          ↑
        </button>
        <button aria-label="Next match" disabled={matches.length < 2} onClick={() => setStep(step + 1)}>
          ↓
        </button>
        <a href={apiUrl(path)}>Raw</a>
      </header>
      <div class="terminal" ref={box} onScroll={onScroll} role="region" aria-label="Output" tabIndex={0}>
        {lines.length === 0 && <p>{isWhole ? "The job printed nothing." : "Waiting for output…"}</p>}
        <div style={{ height: `${lines.length * lineHeight}px`, paddingTop: `${first * lineHeight}px` }}>
          {shown.map((index) => {
            const number = lines.dropped + index + 1;
            return (
              <div key={number} class={index === chosen ? "line chosen" : "line"}>
                <a
                  href={hrefWith({ attempt, line: number })}
                  tabIndex={index === chosen ? 0 : -1}
                  aria-label={`Line ${number}`}
                >
                  {number}
                </a>
                {lines.strokes(index).map((stroke, at) => (
                  <StrokeView key={at} stroke={stroke} sought={sought} />
                ))}
              </div>
            );
          })}
        </div>
      </div>
    </section>
  );
}
