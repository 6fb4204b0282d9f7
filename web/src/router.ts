import { useEffect, useState } from "preact/hooks";
import { query } from "./api/client";

// A view's address is in the fragment, so the server needs no route for it, with or without a proxy.

export interface Route {
  path: string[];
  params: URLSearchParams;
}

function decoded(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function currentRoute(): Route {
  const [path = "", ...search] = location.hash.slice(1).split("?");
  return {
    path: path.split("/").filter(Boolean).map(decoded),
    params: new URLSearchParams(search.join("?")),
  };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = (): void => setRoute(currentRoute());
    update();
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

type Params = Record<string, string | number | null>;

export function href(path: (string | number)[], params: Params = {}): string {
  return `#/${path.map(encodeURIComponent).join("/")}${query(params)}`;
}

/** This view, with some of its parameters changed. */
export function hrefWith(params: Params): string {
  const route = currentRoute();
  return href(route.path, { ...Object.fromEntries(route.params), ...params });
}

/** For filters, which should not each be a step in the history. */
export function setParams(params: Params): void {
  history.replaceState(null, "", hrefWith(params));
  dispatchEvent(new HashChangeEvent("hashchange"));
}
