import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { AdminPage } from "./admin/page";
import { sessionEvents } from "./api/client";
import type { Session } from "./api/types";
import { EmptyState, AsyncContent, ErrorNotice } from "./components/notices";
import { ActionButton } from "./components/common";
import { FleetPage } from "./fleet/page";
import { useAction, useLoad } from "./hooks";
import { JobPage } from "./job/page";
import { MatricesPage } from "./matrices/list";
import { MatrixPage } from "./matrices/page";
import { href, type Route, useRoute } from "./router";
import { RunPage } from "./run/page";
import { RunsPage } from "./runs";
import { loadSession, SessionContext, SignIn, signOut } from "./session";
import { TestsPage } from "./tests";
import { UsagePage } from "./usage/page";

/** Renders the page that the route names. */
function CurrentPage({ route: { path, params } }: { route: Route }): JSX.Element {
  const [section = "runs", id, tab] = path;
  const numericId = /^\d+$/.test(id ?? "") ? Number(id) : undefined;
  if (section === "runs" && id === undefined) {
    return <RunsPage params={params} />;
  }
  if (section === "runs" && numericId !== undefined) {
    return <RunPage key={id} id={numericId} tab={tab ?? "grid"} params={params} />;
  }
  if (section === "jobs" && numericId !== undefined) {
    return <JobPage key={id} id={numericId} params={params} />;
  }
  if (section === "matrices") {
    return id === undefined ? <MatricesPage /> : <MatrixPage key={id} name={id} params={params} />;
  }
  if (section === "tests") {
    return <TestsPage params={params} />;
  }
  if (section === "usage") {
    return <UsagePage params={params} />;
  }
  if (section === "admin") {
    return <AdminPage params={params} />;
  }
  if (section === "fleet") {
    return <FleetPage />;
  }
  return (
    <EmptyState title="Page not found">
      Go to the <a href={href(["runs"])}>list of runs</a>.
    </EmptyState>
  );
}

function ThemeSwitch(): JSX.Element {
  const [theme, setTheme] = useState(() => localStorage.getItem("theme") ?? "");
  useEffect(() => {
    document.documentElement.style.colorScheme = theme;
  }, [theme]);
  const selectTheme = (nextTheme: string): void => {
    localStorage.setItem("theme", nextTheme);
    setTheme(nextTheme);
  };
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => selectTheme(event.currentTarget.value)}>
      <option value="">Auto theme</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}

function TopBar(props: { section: string; session?: Session | null; onSignOut: () => void }): JSX.Element {
  const { session } = props;
  const section = props.section === "jobs" ? "runs" : props.section;
  return (
    <header class="top">
      <a class="brand" href={href(["runs"])}>
        <img src="icon.svg" alt="" width="20" height="20" />
        gpumatrix
      </a>
      {session && (
        <nav aria-label="Sections">
          {[
            "Runs",
            "Tests",
            "Fleet",
            "Usage",
            "Matrices",
            ...(session.role === "admin" ? ["Admin"] : []),
          ].map((name) => (
            <a
              key={name}
              href={href([name.toLowerCase()])}
              aria-current={section === name.toLowerCase() && "page"}
            >
              {name}
            </a>
          ))}
          {!session.signed_in && (
            <a href={href(["sign-in"])} aria-current={section === "sign-in" && "page"}>
              Sign in
            </a>
          )}
        </nav>
      )}
      <div class="account">
        {session?.signed_in && (
          <span class="quiet">{session.name ? `${session.name} (${session.role})` : session.role}</span>
        )}
        {session?.signed_in && <ActionButton onClick={props.onSignOut}>Sign out</ActionButton>}
        <ThemeSwitch />
      </div>
    </header>
  );
}

/** The root component: the top bar, and either the sign-in form or the current page. */
export function App(): JSX.Element {
  const route = useRoute();
  const session = useLoad(loadSession, []);
  const main = useRef<HTMLElement>(null);
  useEffect(() => sessionEvents.addEventListener("signed-out", session.reload), []);

  // After navigation, move the focus and scroll to the top as a page load would, for keyboard and screen
  // reader users.
  const page = route.path.slice(0, 2).join("/");
  const previousPage = useRef(page);
  useEffect(() => {
    if (previousPage.current !== page) {
      previousPage.current = page;
      main.current?.focus();
      scrollTo(0, 0);
    }
  }, [page]);

  const onSignedIn = (): void => {
    if (page === "sign-in") {
      location.replace(href(["runs"]));
    }
    session.reload();
  };
  const signingOut = useAction([session.value]);
  const onSignOut = (): void => signingOut.start(() => signOut().then(session.reload));
  return (
    <SessionContext.Provider value={session.value ?? null}>
      <TopBar section={route.path[0] ?? "runs"} session={session.value} onSignOut={onSignOut} />
      <main ref={main} tabIndex={-1}>
        <ErrorNotice error={signingOut.error} />
        <AsyncContent loaded={session}>
          {(value) =>
            value === null || page === "sign-in" ? (
              <SignIn onDone={onSignedIn} />
            ) : (
              <CurrentPage route={route} />
            )
          }
        </AsyncContent>
      </main>
    </SessionContext.Provider>
  );
}
