// Niceties only: every page works without this file.
"use strict";

function showInReadersZone(time) {
  const moment = new Date(time.dateTime);
  const shifted = new Date(moment - moment.getTimezoneOffset() * 60_000);
  time.textContent = shifted.toISOString().slice(0, 16).replace("T", " ");
  time.title = moment.toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" });
}

function localiseTimes() {
  document.querySelectorAll("time:not([title])").forEach(showInReadersZone);
}

function alertThat(message) {
  const notice = Object.assign(document.createElement("p"), { className: "notice danger", textContent: message });
  document.getElementById("alerts").replaceChildren(notice);
}

localiseTimes();
document.addEventListener("htmx:after:settle", localiseTimes);

document.addEventListener("htmx:before:request", () => document.getElementById("alerts").replaceChildren());
document.addEventListener("htmx:error", () =>
  alertThat("The server did not answer. Check that it is running, then reload to see what was saved."),
);

for (const button of document.querySelectorAll("[data-go-back]")) {
  button.hidden = history.length < 2;
  button.addEventListener("click", () => history.back());
}

// A page that answers a form can name an address of its own, so that a reload does not send the form again.
const address = document.querySelector("[data-address]")?.dataset.address;
if (address) history.replaceState(null, "", address);

// A decided card shrinks, so the second half of a double click could land on the next card's button.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("article button")) event.preventDefault();
});

// A second click would abandon the first answer, and an erasure shows the customer's code only in that one.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
