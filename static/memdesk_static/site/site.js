// Niceties only: every page works without this file.

const all = (selector) => [...document.querySelectorAll(selector)];
const on = (name, handle) => document.addEventListener(name, handle);
const isPoll = (event) => event.detail.ctx?.sourceElement.matches("[data-poll]");
const alerts = document.getElementById("alerts");

// Times

function showInReadersZone(time) {
  const moment = new Date(time.dateTime);
  const shifted = new Date(moment - moment.getTimezoneOffset() * 60_000);
  if (!time.matches(".age")) time.textContent = shifted.toISOString().slice(0, 16).replace("T", " ");
  time.title = moment.toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" });
}

const localiseTimes = () => all("time:not([title])").forEach(showInReadersZone);
localiseTimes();
on("htmx:after:swap", localiseTimes);

// The address follows the page, without the words of a toast, so that a reload repeats nothing.

function showAddress(address) {
  const url = new URL(address, location);
  for (const name of ["done", "count"]) url.searchParams.delete(name);
  history.replaceState(null, "", url);
}

showAddress(document.querySelector("[data-address]")?.dataset.address ?? location.href);
on("htmx:after:swap", () => {
  const another = document.querySelector("[data-new-page]"); // the answer to a form is a page of its own
  if (!another) return;
  showAddress(another.dataset.address);
  scrollTo(0, 0);
});

on("htmx:after:request", (event) => {
  const { request, response } = event.detail.ctx;
  const isPage = response.raw.ok && (request.method === "GET" || response.raw.redirected);
  if (isPage && !isPoll(event)) showAddress(response.raw.url);
});

// Failures

on("htmx:before:request", (event) => isPoll(event) || alerts.replaceChildren());
on("htmx:after:request", () => alerts.querySelector(".unreachable")?.remove());
on("htmx:error", () => {
  const textContent = "The server did not answer. Check that it is running, then reload to see what was saved.";
  const notice = Object.assign(document.createElement("p"), { className: "notice danger unreachable", textContent });
  alerts.replaceChildren(notice);
});
on("htmx:after:swap", () => {
  if (alerts.firstElementChild) document.querySelector(":popover-open .problem")?.replaceChildren(...alerts.children);
});
on("htmx:after:swap", (event) => {
  const answer = document.querySelector(".page :is(.notice[role], .hint[role])");
  if (!isPoll(event)) answer?.scrollIntoView({ block: "center" });
});
on("click", (event) => event.target.closest("#alerts")?.replaceChildren());

// The inbox keeps its marks and its scroll position when it is drawn again.

const marks = () => all("#entries input");
let kept = { marked: [], top: 0 };

function countMarks() {
  const count = marks().filter((mark) => mark.checked).length;
  for (const output of all("#marked")) output.value = count;
  for (const box of all("[data-marks-all]")) box.checked = count > 0 && count === marks().length;
}

on("change", ({ target }) => {
  if (target.matches("[data-marks-all]")) for (const mark of marks()) mark.checked = target.checked;
  if (target.matches("[data-submits]")) target.form.requestSubmit();
  countMarks();
});
on("htmx:before:swap", () => {
  const marked = marks().filter((mark) => mark.checked);
  kept = { marked: marked.map((mark) => mark.id), top: document.getElementById("entries")?.scrollTop };
});
on("htmx:after:swap", (event) => {
  for (const mark of marks()) mark.checked = kept.marked.includes(mark.id);
  countMarks();
  document.getElementById("entries")?.scrollTo(0, kept.top);
  if (!isPoll(event)) showCurrentEntry();
  const editor = document.querySelector("textarea[autofocus]");
  if (!isPoll(event)) editor?.setSelectionRange(editor.value.length, editor.value.length);
});

function showCurrentEntry() {
  document.querySelector("#entries li:has([aria-current])")?.scrollIntoView({ block: "nearest" });
}
showCurrentEntry();

// Forms

on("formdata", ({ target, formData }) => {
  if (target.method === "get") for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

on("click", (event) => {
  if (event.target.closest("[data-go-back]")) history.back();
  // The next card's button is in the same place, so the second half of a double click would decide it.
  if (event.detail > 1 && event.target.closest("article button")) event.preventDefault();
  // After an erasure, it would follow whichever link is now there, and lose the customer's code.
  if (event.detail > 1 && document.getElementById("customer-code") && event.target.closest("a")) event.preventDefault();
});

// A second click would abandon the first answer, and an erasure shows the customer's code only in that one.
on("submit", (event) => {
  const form = event.target;
  if (!form.querySelector(".busy") || event.defaultPrevented) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => all("[aria-busy]").forEach((form) => (form.ariaBusy = null)));

// While a preview or an erasure runs, ask the server how far it has got.

const following = new WeakSet();

async function follow(shown) {
  const [bar, words] = shown.children;
  following.add(shown);
  do {
    await new Promise((resume) => setTimeout(resume, 300));
    // The form's own request reports a server that does not answer.
    const now = await fetch(shown.dataset.progress).then((answer) => answer.json()).catch(() => null);
    if (!now?.words) continue;
    words.textContent = now.words;
    if (now.total) Object.assign(bar, { max: now.total, value: now.done });
    else bar.removeAttribute("value");
  } while (shown.isConnected && shown.closest("form").matches(".htmx-request, [aria-busy]"));
  following.delete(shown);
}

on("submit", ({ target }) => {
  const shown = target.querySelector("[data-progress]");
  if (shown && !following.has(shown)) follow(shown);
});
