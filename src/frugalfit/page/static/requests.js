// Requests to the server, with a sign of progress for those that take a while.

const QUIET_MILLISECONDS = 500;
const NO_SERVER =
  "frugalfit does not answer. If it was stopped, start it again with frugalfit open, and use the address that it prints. What you typed is kept.";

/** The server's refusal. `options` are the controls that it names, and `fields` the inputs that are at fault. */
export class Refusal extends Error {
  constructor({ problem, options = [], fields = [] }) {
    super(problem);
    Object.assign(this, { options, fields });
  }
}

/** Return the response, or throw a Refusal. `work` says what is being done, in case it takes long enough to show. */
export async function send(address, { body, work } = {}) {
  const key = crypto.randomUUID();
  const stop = work ? watch(key, work) : () => {};
  try {
    const response = await fetch(address, { method: body ? "POST" : "GET", body, headers: { "X-Work": key } }).catch(() => {
      throw new Refusal({ problem: NO_SERVER });
    });
    if (response.ok) return response;
    const isJson = response.headers.get("Content-Type")?.includes("json");
    throw new Refusal(isJson ? await response.json() : { problem: await response.text() });
  } finally {
    stop();
  }
}

/** Show how long a request has taken, and how far the server says that it has come. Return a function that ends this. */
function watch(key, work) {
  const box = document.getElementById("working");
  const [words, bar] = box.children;
  const started = Date.now();
  let timer = setTimeout(show, QUIET_MILLISECONDS);

  async function show() {
    const step = await fetch(`${document.body.dataset.root}/progress/${key}`).then((reply) => reply.json()).catch(() => ({}));
    if (timer === null) return;
    words.textContent = `${step.title || work.replace(/…$/, "")}… ${Math.round((Date.now() - started) / 1000)} s`;
    if (step.total) bar.value = step.done / step.total;
    else bar.removeAttribute("value");
    box.hidden = false;
    timer = setTimeout(show, 2 * QUIET_MILLISECONDS);
  }

  return () => {
    clearTimeout(timer);
    timer = null;
    box.hidden = true;
  };
}
