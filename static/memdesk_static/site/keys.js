// The keyboard. A key presses whichever visible control names it in `data-key`.

const all = (selector) => [...document.querySelectorAll(selector)];
const isField = (element) => element.matches("textarea, select, input:not([type=checkbox], [type=radio])");
const currentEntry = () => document.querySelector("#entries [aria-current]");
const STEPS = { j: 1, k: -1 };
const ARROWS = { ArrowDown: "j", ArrowUp: "k" };
const PAUSE = 700;

let going = false; // after "g"
let waitingFor = null; // the request whose answer will replace the page
let typedAhead = [];
let listedThen = [];
let deafUntil = 0; // once keys are dropped, the rest of that burst may be a reason's letters

function press(key) {
  if (going || key === "g") {
    if (going) all("[data-go]").find((link) => link.dataset.go === key)?.click();
    going = !going;
    return true;
  }
  if (key in STEPS) return move(STEPS[key]);
  const mark = key === " " && currentEntry()?.closest("li").querySelector("input");
  const control = mark || all("[data-key]").find((each) => each.dataset.key === key && each.checkVisibility());
  if (control && isField(control)) control.focus();
  else control?.click();
  return Boolean(control);
}

function move(by) {
  const entries = all("#entries .row-link");
  const stops = entries.length ? entries : all("[data-stop]");
  const from = stops.indexOf(entries.length ? currentEntry() : document.activeElement.closest("[data-stop]"));
  const next = stops[from < 0 ? 0 : from + by];
  if (!next) {
    document.querySelector(`.pager [rel=${by > 0 ? "next" : "prev"}]`)?.click();
  } else if (entries.length) {
    currentEntry()?.removeAttribute("aria-current");
    next.ariaCurrent = "true";
    next.closest("li").scrollIntoView({ block: "nearest" });
    next.click();
  } else {
    next.focus();
  }
  return stops.length > 0;
}

// Keys that were typed during a request are played afterwards, but never on a version that was not listed
// when they were typed, nor past a warning.
function catchUp() {
  const ref = document.querySelector("article[data-ref]")?.dataset.ref;
  const isAsExpected = !document.querySelector("main .notice[role=alert], #alerts *") && (!ref || listedThen.includes(ref));
  if (!isAsExpected && typedAhead.length && typedAhead[0] !== "u") {
    typedAhead = [];
    deafUntil = Date.now() + PAUSE;
  }
  while (typedAhead.length && !waitingFor) {
    const key = typedAhead.shift();
    const field = document.activeElement;
    if (!isField(field)) press(key);
    else if (key === "Enter" && field.matches("input")) field.form.querySelector("button").click();
    else if (key.length === 1) field.setRangeText(key, field.selectionStart, field.selectionEnd, "end");
  }
}

// htmx would start a moment later. A "j" before then would load a page, and leave the next key on the old card.
htmx.process(document.body);

document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (!ctx.sourceElement.matches("[data-poll]")) waitingFor = ctx;
});
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (ctx !== waitingFor) return;
  setTimeout(() => {
    if (ctx !== waitingFor) return;
    waitingFor = null;
    catchUp();
  });
});

document.addEventListener("keydown", (event) => {
  const { target } = event;
  const key = (currentEntry() && !target.closest(".reading-pane") && ARROWS[event.key]) || event.key;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.form?.querySelector(".primary")?.click();
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || key === "Shift") return;
  if (document.querySelector(".dialog:popover-open")) return;
  if (Date.now() < deafUntil && !(key in STEPS) && !isField(target)) return void (deafUntil = Date.now() + PAUSE);
  if (isField(target) && !waitingFor) return void (key === "Escape" && target.blur());
  if (["Enter", " "].includes(key) && target.matches("a:not(#entries a), button, summary, input") && !waitingFor) return;

  if (event.repeat && !(key in STEPS)) return event.key.length === 1 && event.preventDefault();
  const canMoveAtOnce = key in STEPS && waitingFor?.request.method === "GET" && waitingFor.sourceElement.matches(".row-link");
  if (waitingFor && (typedAhead.length || !canMoveAtOnce)) {
    if (key.length > 1 && key !== "Enter") return;
    if (!typedAhead.length) listedThen = all("[data-ref]").map((each) => each.dataset.ref);
    typedAhead.push(key);
    event.preventDefault();
  } else if (press(key)) {
    event.preventDefault();
  }
});
