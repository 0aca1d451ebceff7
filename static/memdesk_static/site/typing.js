// What a person has typed outlasts every redrawing of the page, and so does their place in it.

const on = (name, handle) => document.addEventListener(name, handle);
const TEXT_FIELDS = "textarea, input:not([type]), input[type=search]";
const alerts = document.getElementById("alerts");
const cardId = () => document.querySelector("article[data-ref]")?.id;

// Shows text that has no field to go into. With the focus, it also catches the rest of a burst of typing.
export function keepText(why, text, takesFocus) {
  const field = Object.assign(document.createElement("textarea"), { value: text, rows: 2, ariaLabel: why });
  const notice = Object.assign(document.createElement("div"), { className: "notice warning stack tight unsent" });
  notice.append(Object.assign(document.createElement("p"), { textContent: `${why} Escape closes this.` }), field);
  field.addEventListener("keydown", ({ key }) => key === "Escape" && notice.remove());
  alerts.append(notice);
  if (takesFocus) field.focus();
}

on("keydown", ({ key, target }) => {
  const hasOtherUse = target.matches(TEXT_FIELDS) || document.querySelector(":popover-open");
  if (key === "Escape" && !hasOtherUse) alerts.querySelector(".unsent")?.remove();
});

// Takes text until the field that it is meant for has come. `data-end` then says which key closed it, if any.
export function standIn(hasLines) {
  const placeholder = "Waiting for the server. Type on…";
  const field = document.createElement(hasLines ? "textarea" : "input");
  Object.assign(field, { className: "stand-in", placeholder, ariaLabel: placeholder, spellcheck: false });
  field.addEventListener("keydown", (event) => {
    const isSent = event.key === "Enter" && (!hasLines || event.ctrlKey || event.metaKey);
    if (event.isComposing || !(isSent || event.key === "Escape")) return;
    event.preventDefault();
    event.stopPropagation();
    field.dataset.end = event.key;
    field.remove();
  });
  document.body.append(field);
  field.focus();
  return field;
}

// An edit that is not saved is left only after a question.

function unsavedDraft() {
  const draft = document.querySelector("[data-draft]");
  return draft && (draft.dataset.draft === "unsaved" || draft.value !== draft.defaultValue) ? draft : null;
}

export function mayLeave() {
  const draft = unsavedDraft();
  if (!draft) return true;
  if (!confirm("Your edit is not saved. Discard it?")) return false;
  draft.form.reset();
  draft.dataset.draft = "new";
  return true;
}

on("htmx:before:request", (event) => {
  const source = event.detail.ctx.sourceElement;
  const savesIt = source === unsavedDraft()?.form;
  if (!savesIt && !source.closest("[data-poll], [data-keeps-draft]") && !mayLeave()) event.preventDefault();
});

let beingSent = null; // a form that loads a new page
addEventListener("submit", (event) => (beingSent = event.defaultPrevented ? null : event.target));
addEventListener("beforeunload", (event) => {
  if (unsavedDraft() && unsavedDraft().form !== beingSent) event.preventDefault();
});

// Fields that were not sent are filled in again.

const isOpen = (field) => !field.closest("[popover]:not(:popover-open)"); // a cancelled dialog is forgotten
let before = null;

on("htmx:before:swap", ({ detail: { ctx } }) => {
  const focused = document.activeElement;
  const isUnsent = (field) => field.form !== ctx.sourceElement && (field.value !== field.defaultValue || field === focused);
  const fields = [...document.querySelectorAll(`#main :is(${TEXT_FIELDS})`)].filter(isUnsent).filter(isOpen);
  const wasSent = ctx.sourceElement.contains(focused) || focused.form === ctx.sourceElement;
  before = { fields, focused, wasSent, card: cardId() };
});

on("htmx:after:swap", () => {
  if (!before) return;
  const { fields, focused, wasSent, card } = before;
  before = null;
  for (const old of fields.filter((field) => !field.isConnected)) {
    const isAboutAnother = old.id === "reason" && card !== cardId() && old !== focused;
    const field = old.id && !isAboutAnother && document.getElementById(old.id);
    if (field && field.checkVisibility()) {
      field.value = old.value;
      if (old === focused) field.focus();
      field.setSelectionRange(old.selectionStart, old.selectionEnd);
    } else if (old.value !== old.defaultValue || old === focused) {
      keepText("This was not sent, and its field has gone.", old.value, old === focused);
    }
  }
  if (focused.isConnected || document.activeElement !== document.body) {
    // htmx gives the focus back to a field with the same id, which here belongs to the next card.
    if (wasSent && !focused.isConnected && /reason$/.test(document.activeElement.id)) document.activeElement.blur();
  } else if (focused.matches("#sections a, #entries a") && !wasSent) {
    [...document.links].find((link) => link.href === focused.href)?.focus({ preventScroll: true });
  }
});
