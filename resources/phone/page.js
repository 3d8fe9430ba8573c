// Keeps the page fresh, and sends its forms without leaving it. The page also works without this.
"use strict";

const REFRESH_MS = 3000;
const PATIENCE_MS = 30000;
const stale = document.getElementById("stale");
const message = document.getElementById("message");
let newest = 0; // counts requests, so that a slow answer cannot replace a later one
let isSending = false;

function tell(element, text) {
  element.textContent = text;
  element.hidden = !text;
}

// Changes only what differs, so that pictures do not blink and a movie or a half-written note stays.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE || old.nodeName !== fresh.nodeName || old.id !== fresh.id) {
    old.replaceWith(fresh);
    return;
  }
  if (old.hasAttribute("data-keep") || (old.nodeName === "VIDEO" && !old.paused)) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((node, at) => (olds[at] ? patch(olds[at], node) : old.append(node)));
  olds.slice(freshes.length).forEach((node) => node.remove());
}

// Returns why the queue refused, or "". It throws if there is no answer.
async function load(options) {
  const turn = ++newest;
  const answer = await fetch(location.href, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const refusal = answer.ok ? "" : page.getElementById("message").textContent;
  const [main, fresh] = [document.querySelector("main"), page.querySelector("main")];
  if (answer.status === 403 && !options) main.replaceChildren();
  if (fresh && turn === newest) patch(main, fresh);
  return refusal;
}

async function refresh() {
  if (document.hidden || isSending) return;
  try {
    tell(stale, await load());
  } catch {
    tell(stale, "The queue does not answer, so this may be out of date.");
  }
}

async function keepFresh() {
  await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || !event.submitter) return;
  event.preventDefault();
  if (isSending) return;
  const body = new URLSearchParams(new FormData(form));
  body.set(event.submitter.name, event.submitter.value);
  isSending = true;
  document.body.classList.add("sending");
  try {
    const refusal = await load({ method: "POST", body });
    tell(message, refusal);
    if (!refusal && form.elements.key) {
      form.reset();
      form.elements.key.value += "+";
    }
  } catch {
    tell(message, "The queue did not answer. Look whether that was done before you try again.");
  }
  isSending = false;
  document.body.classList.remove("sending");
});

message.addEventListener("click", () => tell(message, ""));
document.addEventListener("visibilitychange", refresh);
setTimeout(keepFresh, REFRESH_MS);
