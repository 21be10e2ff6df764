// Asking the controller: the session's secret, and polling that slows down when answers do.

const KEY = "drover-session";
/** A poll rests for this many times as long as the quicker of its last two answers took. */
const REST = 10;

/** Announces "live", "away" and "signed-out". */
export const connection = new EventTarget();

export async function ask(name, query = {}, method = "GET", secret = localStorage.getItem(KEY)) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const request = fetch(`api/${name}?${given}`, { method, headers: { Authorization: `Bearer ${secret}` } });
  const [status, body] = await request
    .then(async (response) => [response.status, await response.json()])
    .catch(() => [503, { error: "The controller does not answer." }]);
  connection.dispatchEvent(new Event({ 401: "signed-out", 503: "away" }[status] ?? "live"));
  if (status !== 200) throw Object.assign(new Error(body.error), { status });
  return body;
}

export const hasSession = () => localStorage.getItem(KEY) !== null;

export async function signIn(code) {
  localStorage.setItem(KEY, (await ask("session", {}, "POST", code)).secret);
}

export async function signOut() {
  await ask("session", {}, "DELETE").catch(() => {});
  localStorage.removeItem(KEY);
}

/**
 * Asks again and again until `signal` ends it, while the tab is in sight. Returns a function that asks now.
 * `show` may return the seconds until the next time. While the controller is away, what is shown stays.
 */
export function poll(signal, { name, query = () => ({}), seconds = 2, show, refused }) {
  let [timer, latest, took] = [0, 0, 0];
  async function run() {
    clearTimeout(timer);
    const [turn, began] = [++latest, performance.now()];
    if (signal.aborted || document.hidden) return;
    const [answer, error] = await ask(name, query()).then((it) => [it], (it) => [null, it]);
    if (signal.aborted || turn !== latest) return;
    if (error && error.status !== 503) refused(error);
    const pause = error ? seconds : (show(answer) ?? seconds);
    const rest = REST * Math.min(took, (took = performance.now() - began));
    if (pause < Infinity) timer = setTimeout(run, Math.max(1000 * pause, Math.min(60000, rest)));
  }
  document.addEventListener("visibilitychange", run, { signal });
  queueMicrotask(run);
  return run;
}
