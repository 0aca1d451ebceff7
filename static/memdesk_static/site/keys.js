// The keyboard. A key presses the visible control that names it in `data-key`. One that lies in a stop of
// "j" and "k" counts only while that stop is highlighted.

import { keepText, mayLeave, standIn } from "./typing.js";

const all = (selector) => [...document.querySelectorAll(selector)];
const isField = (element) => element.matches("textarea, select, input:not([type=checkbox], [type=radio])");
const currentEntry = () => document.querySelector("#entries [aria-current]");
const stopOf = (element) => element.closest("[data-stop]");
const highlighted = () => stopOf(document.activeElement);
const controlsFor = (key) => all("[data-key]").filter((each) => each.dataset.key === key && each.checkVisibility());
const controlFor = (key) => controlsFor(key).find((each) => [null, highlighted()].includes(stopOf(each)));
const STEPS = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 };
const GLIMPSE = 60; // pixels of a card, which do not yet count as seeing it
const MAKES_LIVE = ["a", "m", "F"];
const BEGINS_TEXT = ["r", "e", "A", "S", "R", "/"];

let going = false; // after "g"
let waitingFor = null; // the request whose answer will replace the page
let typedAhead = []; // keys, and the fields that stand in for those which have not come yet
let sentFrom = null; // what had the focus when that request began
let expected = []; // the memories whose card may come of it
let seen = { listed: [], plain: [], read: [] }; // the versions on the page when the first key was typed ahead

function press(key) {
  if (going || key === "g") {
    if (going) all("[data-go]").find((link) => link.dataset.go === key)?.click();
    going = !going;
    return true;
  }
  if (key in STEPS) return move(STEPS[key], key.length === 1);
  const mark = key === " " && currentEntry()?.closest("li").querySelector("input");
  const control = mark || controlFor(key);
  if (!control && !highlighted() && controlsFor(key).length) move(1);
  if (control && hadToShow(control) && !isField(control) && key !== "e") return true;
  if (control && isField(control)) control.focus();
  else control?.click();
  if (control || !BEGINS_TEXT.includes(key) || !document.querySelector(".triage, article[data-ref]")) return Boolean(control);
  keepText(`There is nothing here for “${key}” to do, so nothing is done with what you type.`, "", true);
  return true;
}

// Brings what a control decides on before the reader, if it is out of sight or another row is highlighted.
function hadToShow(control) {
  const subject = control.closest("article[data-ref], [data-decided-as-one]");
  if (!subject) return false;
  const { top, bottom } = subject.getBoundingClientRect();
  const isElsewhere = highlighted() && !subject.contains(highlighted());
  if (!isElsewhere && top < innerHeight - GLIMPSE && bottom > GLIMPSE) return false;
  if (isElsewhere) document.activeElement.blur();
  subject.scrollIntoView();
  return true;
}

function move(by, passesColleagues) {
  if (!mayLeave()) return true;
  const isStop = (link) => !passesColleagues || link === currentEntry() || !link.closest("[data-taken]");
  const entries = all("#entries .row-link").filter(isStop);
  const stops = entries.length ? entries : all("[data-stop]");
  const from = stops.indexOf(entries.length ? currentEntry() : highlighted());
  const next = stops[from < 0 ? 0 : from + by];
  const section = stops[from]?.closest("section");
  const turn = `.pager [rel=${by > 0 ? "next" : "prev"}]`;
  if (!next || (section?.querySelector(turn) && !section.contains(next))) {
    (section?.querySelector(turn) ?? document.querySelector(turn))?.click();
  } else if (entries.length) {
    currentEntry()?.removeAttribute("aria-current");
    next.ariaCurrent = "true";
    next.closest("li").scrollIntoView({ block: "nearest" });
    next.click();
  } else {
    next.focus();
    if (next.matches("article")) next.scrollIntoView();
  }
  return stops.length > 0;
}

// Keys that were typed during a request are played afterwards, but only on the card that was to come, and never
// past a warning. They approve only what could be read whole in the list.
function catchUp() {
  const ref = (document.activeElement.closest("article") ?? document.querySelector("article[data-ref]"))?.dataset.ref;
  const isWarned = document.querySelector("main .notice[role=alert], #alerts > :not(.unsent)");
  const isAsExpected = !isWarned && (!ref || (seen.listed.includes(ref) && expected.includes(idOf(ref))));
  while (typedAhead.length && !waitingFor) {
    const next = typedAhead[0];
    const field = [document.activeElement, document.querySelector("article textarea[autofocus]")].find(takesText);
    if (next instanceof Element) {
      if (!field || isWarned) return dropKeys();
      field.focus();
      field.setRangeText(next.value, field.selectionStart, field.selectionEnd, "end");
      next.remove();
      typedAhead.shift();
      const isRead = !ref || seen.read.includes(ref) || (isAsExpected && seen.plain.includes(ref));
      if (next.dataset.end === "Enter" && !isRead && field.form.querySelector(".primary:not(#bulk *)")) return dropKeys();
      if (next.dataset.end === "Enter") submit(field);
      if (next.dataset.end === "Escape") field.blur();
      continue;
    }
    const isHarmless = next in STEPS || (["u", "e"].includes(next) && !isWarned);
    const isUnread = MAKES_LIVE.includes(next) && ref && !seen.plain.includes(ref);
    const hasNoField = BEGINS_TEXT.includes(next) && !controlFor(next);
    if (field || hasNoField || (!isHarmless && (!isAsExpected || isUnread))) return dropKeys();
    press(typedAhead.shift());
  }
  openStandIn()?.focus();
}

function dropKeys() {
  const text = typedAhead.map((each) => each.value ?? (each.length === 1 ? each : "")).join("");
  openStandIn()?.remove();
  typedAhead = [];
  keepText("You typed this before the page was ready for it, so nothing was done with it.", text, true);
}

// In an editor it saves and approves. In any other form it does what Enter does.
function submit(field) {
  const buttons = [...field.form.querySelectorAll("button")];
  buttons.find((button) => !field.form.querySelector("textarea") || button.matches(".primary"))?.click();
}

function leave(field) {
  field.blur();
  stopOf(field)?.focus();
}

function queue(key) {
  if (!typedAhead.length) seen = { listed: refs("[data-ref]"), plain: refs("[data-plain]"), read: refs("article[data-ref]:not([data-stop])") };
  typedAhead.push(key);
}

const openStandIn = () => document.querySelector(".stand-in");
const takesText = (element) => element && isField(element) && element !== openStandIn();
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
document.addEventListener("htmx:after:swap", () => openStandIn()?.focus());
document.addEventListener("pointerdown", () => (sentFrom = null));

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const isMarkOrTick = target.matches("[type=checkbox]");
  if (target === openStandIn()) return;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    return isField(target) && target.form && submit(target);
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || key === "Shift") return;
  if (document.querySelector(".dialog:popover-open") && !(waitingFor && target === sentFrom)) return;
  if (key === "Enter" && isMarkOrTick && target.form?.matches("#bulk, #marked-findings")) return event.preventDefault(); // it would reject
  if (isField(target) && !(waitingFor && target === sentFrom)) return void (key === "Escape" && leave(target));
  if (["Enter", " "].includes(key) && target.matches("a:not(#entries a), button, summary, input") && !waitingFor) return;
  if (key.startsWith("Arrow") && (!currentEntry() || target.closest(".reading-pane"))) return;

  if (event.repeat && !(key in STEPS)) return key.length === 1 && event.preventDefault();
  const canMoveAtOnce = key in STEPS && waitingFor?.request.method === "GET" && waitingFor.sourceElement.matches(".row-link");
  if (waitingFor && (typedAhead.length || !canMoveAtOnce)) {
    if (key.length > 1 && key !== "Enter" && !(key in STEPS)) return;
    queue(key);
  } else if (!press(key)) {
    return;
  }
  event.preventDefault();
  if (waitingFor && BEGINS_TEXT.includes(key) && typedAhead.at(-2) !== "g") queue(standIn(key === "e"));
});
