// The keyboard. A key presses whichever visible control names it in `data-key`.

import { keepText, mayLeave } from "./typing.js";

const all = (selector) => [...document.querySelectorAll(selector)];
const isField = (element) => element.matches("textarea, select, input:not([type=checkbox], [type=radio])");
const currentEntry = () => document.querySelector("#entries [aria-current]");
const STEPS = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 };
const MAKES_LIVE = ["a", "m"];

let going = false; // after "g"
let waitingFor = null; // the request whose answer will replace the page
let typedAhead = [];
let sentFrom = null; // what had the focus when that request began
let expected = []; // the memories whose card may come of it
let seen = { listed: [], plain: [] }; // the versions on the page when the first key was typed ahead

function press(key) {
  if (going || key === "g") {
    if (going) all("[data-go]").find((link) => link.dataset.go === key)?.click();
    going = !going;
    return true;
  }
  if (key in STEPS) return move(STEPS[key], key.length === 1);
  const mark = key === " " && currentEntry()?.closest("li").querySelector("input");
  const control = mark || all("[data-key]").find((each) => each.dataset.key === key && each.checkVisibility());
  if (control && isField(control)) control.focus();
  else control?.click();
  return Boolean(control);
}

function move(by, passesColleagues) {
  if (!mayLeave()) return true;
  const isStop = (link) => !passesColleagues || link === currentEntry() || !link.closest("[data-taken]");
  const entries = all("#entries .row-link").filter(isStop);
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

// Keys that were typed during a request are played afterwards, but only on the card that was to come, and never
// past a warning. They approve only what could be read whole in the list.
function catchUp() {
  const ref = document.querySelector("article[data-ref]")?.dataset.ref;
  const isWarned = document.querySelector("main .notice[role=alert], #alerts *");
  const isAsExpected = !isWarned && (!ref || (seen.listed.includes(ref) && expected.includes(idOf(ref))));
  while (typedAhead.length && !waitingFor) {
    const [key, field] = [typedAhead[0], document.activeElement];
    const isHarmless = key in STEPS || (["u", "e"].includes(key) && !isWarned);
    const isUnread = MAKES_LIVE.includes(key) && ref && !seen.plain.includes(ref);
    if (isField(field) ? isWarned && key === "Enter" : !isHarmless && (!isAsExpected || isUnread)) return dropKeys();
    typedAhead.shift();
    if (!isField(field)) press(key);
    else if (key === "Enter" && field.matches("input")) field.form.querySelector("button").click();
    else field.setRangeText(key === "Enter" ? "\n" : key.length === 1 ? key : "", field.selectionStart, field.selectionEnd, "end");
  }
}

function dropKeys() {
  const text = typedAhead.filter((key) => key.length === 1).join("");
  typedAhead = [];
  if (text) keepText("These keys came before you could read this card, so nothing was done with them.", text, true);
}

const idOf = (ref) => ref?.split("@")[0];
const refs = (selector) => all(selector).map((each) => each.dataset.ref);

// htmx would start a moment later. A "j" before then would load a page, and leave the next key on the old card.
htmx.process(document.body);

document.addEventListener("htmx:before:request", (event) => {
  const source = event.detail.ctx.sourceElement;
  if (source.matches("[data-poll]") || event.defaultPrevented) return;
  waitingFor = event.detail.ctx;
  sentFrom = document.activeElement;
  const staying = idOf((source.closest("[data-ref]") ?? document.querySelector("article[data-ref]"))?.dataset.ref);
  expected = [staying, source.elements?.onward?.value];
});
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (ctx !== waitingFor) return;
  setTimeout(() => {
    if (ctx !== waitingFor) return;
    waitingFor = null;
    catchUp();
  });
});
document.addEventListener("pointerdown", () => (sentFrom = null));

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const isMarkOrTick = target.matches("[type=checkbox]");
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    // In an editor it saves and approves. In any other form it does what Enter does.
    const button = target.form?.querySelector(target.form.querySelector("textarea") ? ".primary" : "button");
    return isField(target) && button?.click();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || key === "Shift") return;
  if (document.querySelector(".dialog:popover-open") && !(waitingFor && target === sentFrom)) return;
  if (key === "Enter" && isMarkOrTick && target.form?.id === "bulk") return event.preventDefault(); // it would reject
  if (isField(target) && !(waitingFor && target === sentFrom)) return void (key === "Escape" && target.blur());
  if (["Enter", " "].includes(key) && target.matches("a:not(#entries a), button, summary, input") && !waitingFor) return;
  if (key.startsWith("Arrow") && (!currentEntry() || target.closest(".reading-pane"))) return;

  if (event.repeat && !(key in STEPS)) return key.length === 1 && event.preventDefault();
  const canMoveAtOnce = key in STEPS && waitingFor?.request.method === "GET" && waitingFor.sourceElement.matches(".row-link");
  if (waitingFor && (typedAhead.length || !canMoveAtOnce)) {
    if (key.length > 1 && key !== "Enter" && !(key in STEPS)) return;
    if (!typedAhead.length) seen = { listed: refs("[data-ref]"), plain: refs("[data-plain]") };
    typedAhead.push(key);
    event.preventDefault();
  } else if (press(key)) {
    event.preventDefault();
  }
});
