// Niceties only: every page works without this file.

const all = (selector) => [...document.querySelectorAll(selector)];
const on = (name, handle) => document.addEventListener(name, handle);
const alerts = document.getElementById("alerts");

// Noted at the start, since htmx gives a request another source once its own has been redrawn.
const polls = new WeakSet();
const isPoll = (event) => polls.has(event.detail.ctx);
on("htmx:config:request", ({ detail: { ctx } }) => ctx.sourceElement.matches("[data-poll]") && polls.add(ctx));

// Times

function showInReadersZone(time) {
  const moment = new Date(time.dateTime);
  const shifted = new Date(moment - moment.getTimezoneOffset() * 60_000);
  if (!time.matches(".age")) time.textContent = shifted.toISOString().slice(0, 16).replace("T", " ");
  time.title = moment.toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" });
}

// The server reads typed dates in this zone.
document.cookie = `memdesk-zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; SameSite=Lax`;

const localiseTimes = () => all("time:not([title])").forEach(showInReadersZone);
localiseTimes();
on("htmx:after:swap", localiseTimes);

// The address follows the page, without the words of a toast, so that a reload repeats nothing.

function showAddress(address) {
  const url = new URL(address, location);
  for (const name of ["done", "count", "moving_on", "ends"]) url.searchParams.delete(name);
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
on("click", ({ target }) => target.matches("textarea") || target.closest("#alerts")?.replaceChildren());

// A list keeps its marks when it is drawn again, and the inbox its scroll position.

const marks = () => all("input[id^=mark-]");
let kept = { marked: [], top: 0, rows: [] };

function countMarks() {
  const count = marks().filter((mark) => mark.checked).length;
  for (const output of all("#marked")) output.value = count;
  for (const box of all("[data-marks-all]")) box.checked = count > 0 && count === marks().length;
}

// A marked entry that has left the list stays in sight, so the marks never change under the reviewer's hands.
function keepInSight(mark) {
  const entry = mark.closest("li");
  const link = entry.querySelector(".row-link");
  link?.replaceWith(...link.childNodes);
  entry.querySelector(".meta").textContent = "No longer in this list";
  entry.className = "left";
  document.querySelector("#entries ol")?.prepend(entry);
}

// New rows must not push others from under the pointer, or from where the reader has scrolled to.
function rowsToHoldStill() {
  const list = document.getElementById("entries");
  const isScrolled = list?.scrollTop || scrollY; // on a narrow screen, the list scrolls with the page
  const isInSight = (row) => row.getBoundingClientRect().bottom > Math.max(list.getBoundingClientRect().top, 0);
  const rows = [...all("#entries li:hover"), ...(isScrolled ? all("#entries li").filter(isInSight) : [])];
  return rows.map((row) => ({ ref: row.dataset.ref, top: row.getBoundingClientRect().top }));
}

function holdStill(rows) {
  const find = ({ ref }) => document.querySelector(`#entries li[data-ref="${ref}"]`);
  const row = rows.find(find);
  for (const pane of row ? [document.getElementById("entries"), window] : []) {
    pane.scrollBy(0, find(row).getBoundingClientRect().top - row.top);
  }
}

on("change", ({ target }) => {
  if (target.matches("[data-marks-all]")) for (const mark of marks()) mark.checked = target.checked;
  if (target.matches("[data-submits]")) target.form.requestSubmit();
  countMarks();
});
on("htmx:before:swap", ({ detail: { ctx } }) => {
  const areUsedUp = ctx.sourceElement.matches("#bulk, #marked-findings") && !ctx.response.headers.get("HX-Retarget");
  const marked = areUsedUp ? [] : marks().filter((mark) => mark.checked);
  kept = { marked, top: document.getElementById("entries")?.scrollTop, rows: rowsToHoldStill() };
});
on("htmx:after:swap", (event) => {
  for (const mark of kept.marked) {
    const drawnAgain = document.getElementById(mark.id);
    if (drawnAgain) drawnAgain.checked = true;
    else if (mark.closest("#entries")) keepInSight(mark);
  }
  countMarks();
  document.getElementById("entries")?.scrollTo(0, kept.top);
  if (isPoll(event)) holdStill(kept.rows);
  else showCurrentEntry();
  const editor = document.querySelector("textarea[autofocus]");
  if (!isPoll(event)) editor?.setSelectionRange(editor.value.length, editor.value.length);
});

// A tab in the background stops asking, and so stops telling colleagues that its card is taken.
on("htmx:before:request", (event) => isPoll(event) && document.hidden && event.preventDefault());

function showCurrentEntry() {
  document.querySelector("#entries li:has([aria-current])")?.scrollIntoView({ block: "nearest" });
}
showCurrentEntry();

// Tab goes on from the row that was just decided. `autofocus` would scroll another row under the pointer.
on("htmx:after:swap", () => document.querySelector("[data-resume]")?.focus({ preventScroll: true }));

// Forms

on("formdata", ({ target, formData }) => {
  if (target.method === "get") for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

// The server never sees the anchor of a link that led to the sign-in page. A redirect passes it on.
for (const form of all("[data-keeps-anchor]")) form.action += location.hash;

on("click", (event) => event.target.closest("[data-go-back]") && history.back());

// The first half of a double click may have drawn a new page, and the second would press whatever is now there.
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button, a:not([rel])")) return;
  event.preventDefault();
  event.stopPropagation();
}
document.addEventListener("click", ignoreSecondClick, { capture: true });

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
