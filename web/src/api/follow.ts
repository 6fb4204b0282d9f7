import { type ApiError, asApiError, send } from "./client";

export interface Follower {
  /** Asked again for each new connection. */
  path: () => string;
  onOpen: () => void;
  onBytes: (bytes: Uint8Array) => void;
  /** Whether a stream that has ended well is the whole of it. */
  isWhole: () => boolean;
  onTrouble: (error: ApiError) => void;
  /** How long it may be silent before the connection counts as lost. */
  patienceMs: number;
}

const retryMs = 1500;

async function readOnce(follower: Follower, outer: AbortSignal): Promise<void> {
  const connection = new AbortController();
  const hangUp = (): void => connection.abort();
  // A browser has six connections to a server for all its tabs, so a hidden tab gives its own up.
  document.addEventListener("visibilitychange", hangUp, { signal: connection.signal });
  outer.addEventListener("abort", hangUp, { signal: connection.signal });
  let silence = setTimeout(hangUp, follower.patienceMs);
  try {
    const reader = (await send(follower.path(), { signal: connection.signal })).body?.getReader();
    follower.onOpen();
    for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
      clearTimeout(silence);
      silence = setTimeout(hangUp, follower.patienceMs);
      follower.onBytes(piece.value);
    }
  } finally {
    clearTimeout(silence);
    hangUp();
  }
}

function pause(): Promise<void> {
  return new Promise((resolve) => {
    if (document.hidden) {
      document.addEventListener("visibilitychange", () => resolve(), { once: true });
    } else {
      setTimeout(resolve, retryMs);
    }
  });
}

/** Reads a streamed answer to its end, through lost connections, unless the server refuses it. */
export async function follow(follower: Follower, signal: AbortSignal): Promise<void> {
  const isWanted = (): boolean => !signal.aborted;
  while (isWanted()) {
    try {
      await readOnce(follower, signal);
      if (follower.isWhole()) {
        return;
      }
    } catch (caught) {
      const error = asApiError(caught);
      if (isWanted() && !document.hidden) {
        follower.onTrouble(error);
      }
      if (error.status >= 400 && error.status < 500) {
        return;
      }
    }
    await pause();
  }
}
