// Talking to the program: single orders, and questions that are asked again and again.

const SHARE = 0.02; // of the world's time, the most that one panel's questions may take
const RETRY = 1000;
const HEARTBEAT = 2000;
const BUSY = 503;

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.ended = status === 0;
    this.waiting = status === BUSY;
  }
}

async function ask(request) {
  let response, reply;
  try {
    response = await fetch("ask", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(request),
      keepalive: request.ask === "presence",
    });
    reply = await response.json();
  } catch {
    throw new Refusal("The program has ended. Each new run prints a new address.", 0);
  }
  if (!response.ok) throw new Refusal(reply.error, response.status);
  return reply;
}

// An error pauses the program only while a page is open, and one that is out of view asks nothing.
const tell = (open) => ask({ ask: "presence", open }).catch(() => {});
setInterval(() => document.hidden && tell(true), HEARTBEAT);
addEventListener("pagehide", () => tell(false));

const feeds = [];
let idle = false;

// A world that is paused, or waits for its next step to be due, has time to spare.
export function setIdle(value) {
  idle = value;
}

// Changes the world, then has every panel look again. Throws a Refusal.
export async function order(request) {
  try {
    await ask(request);
  } finally {
    for (const refresh of feeds) refresh();
  }
}

// Asks `question()` at most every `interval` ms while the page is visible, and hands the replies
// to `show`. Returns a function that asks again at once, and drops a reply that is under way.
export function feed({ question, show, fail, interval }) {
  let stale = false;
  let wake = () => {};
  const refresh = () => {
    stale = true;
    wake();
  };
  const turn = async () => {
    const request = document.hidden ? null : question();
    if (!request) return RETRY;
    let reply;
    try {
      reply = await ask(request);
    } catch (refusal) {
      fail(refusal);
      return refusal.waiting ? 0 : RETRY;
    }
    if (!stale) show(reply);
    return Math.max(interval, reply.cost / (idle ? 10 * SHARE : SHARE));
  };
  (async () => {
    for (;;) {
      stale = false;
      const rest = await turn().catch((error) => (reportError(error), RETRY));
      if (!stale) await new Promise((resolve) => setTimeout((wake = resolve), rest));
    }
  })();
  feeds.push(refresh);
  document.addEventListener("visibilitychange", refresh);
  return refresh;
}
