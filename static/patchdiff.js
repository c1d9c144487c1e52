"use strict";

document.addEventListener("click", (event) => {
  const opener = event.target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  event.target.closest("[data-closes]")?.closest("dialog").close();
  event.target.closest("#problem")?.replaceChildren();
});

// A poll says what it last saw, so that the server can answer "nothing new". It rests while it would swap an open dialog.
document.addEventListener("htmx:configRequest", (event) => {
  const { elt, headers } = event.detail;
  if (elt.dataset.seen) headers["X-Seen"] = elt.dataset.seen;
  if (elt.dataset.seen && elt.querySelector("dialog[open]")) event.preventDefault();
});

// htmx drops failed responses. Show them in the form that asked, or else at the foot of the window.
function problemPlace(element) {
  return element.closest("form")?.querySelector(".problem") ?? document.getElementById("problem");
}

document.addEventListener("htmx:responseError", (event) => {
  problemPlace(event.detail.elt).innerHTML = event.detail.xhr.responseText;
});

document.addEventListener("htmx:sendError", (event) => {
  const notice = Object.assign(document.createElement("div"), {
    className: "notice failed offline",
    textContent: "The server is not answering. What you typed is still here; try again in a moment.",
  });
  problemPlace(event.detail.elt).replaceChildren(notice);
});

document.addEventListener("htmx:afterOnLoad", () => document.querySelector("#problem .offline")?.remove());
