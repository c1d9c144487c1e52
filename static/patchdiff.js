"use strict";

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const within = (selector, root) => [...(root.matches(selector) ? [root] : []), ...all(selector, root)];
const on = (type, listener) => document.addEventListener(type, listener);

/* Requests */

// A poll says what it last saw, so that the server can answer "nothing new". It rests while it would swap an open dialog.
on("htmx:configRequest", (event) => {
  const { elt, headers } = event.detail;
  if (elt.dataset.seen) headers["X-Seen"] = elt.dataset.seen;
  if (elt.dataset.seen && one("dialog[open]", elt)) event.preventDefault();
  const composer = elt.closest(".on-lines");
  if (composer) event.detail.path += `?${composer.dataset.versions}`;
});

// htmx drops failed responses. Show them in the form that asked, or else at the foot of the window.
function showProblem(element, html) {
  (element.closest("form")?.querySelector(".problem") ?? one("#problem")).innerHTML = html;
  if (element.matches(".waiting")) element.textContent = "This file did not load. Click to try again.";
  const status = element.matches(".panel[hx-get]") && one("h2 > .running", element);
  if (status && element.closest(".explorer")) Object.assign(status, { className: "status failed", textContent: "Did not load" });
  if (element.matches(".file-tools")) showViewed(element.closest(".file"), !element.viewed.checked);
}

const OFFLINE = "The server is not answering. What you typed is still here; try again in a moment.";
on("htmx:responseError", ({ detail }) => showProblem(detail.elt, detail.xhr.responseText));
on("htmx:sendError", ({ detail }) => showProblem(detail.elt, `<div class="notice failed offline">${OFFLINE}</div>`));

// A live update may replace a button before its reply comes. Its events then no longer reach the document.
on("htmx:beforeSend", ({ detail: { elt, xhr, requestConfig } }) => {
  if (requestConfig.verb === "get") return;
  xhr.addEventListener("load", () => !elt.isConnected && xhr.status >= 400 && showProblem(document.body, xhr.responseText));
});

on("htmx:beforeOnLoad", ({ detail: { elt, xhr } }) => {
  one("#problem .offline")?.remove();
  if (xhr.status >= 300 || xhr.getResponseHeader("HX-Redirect")?.startsWith("/sign-in")) return;
  elt.closest("form")?.querySelector(".problem")?.replaceChildren();
  if (elt.matches("[data-keeps]")) forget(elt);
  if (elt.matches("[data-in-address]")) history.replaceState(null, "", xhr.responseURL);
});

on("htmx:afterSwap", ({ target }) => {
  if (target.matches("dialog") && !target.open) target.showModal();
});

on("htmx:load", ({ target }) => {
  within(".waiting", target).forEach(awaitFile);
  within(".change-header", target).forEach((header) => headerSize.observe(header));
  within(".tabs [aria-current]", target).forEach((tab) => (tab.parentElement.scrollLeft = tab.offsetLeft - innerWidth / 3));
  within(".arrived", target).forEach(welcome);
  within("[data-keeps]", target).forEach(restore);
  if (target.matches("textarea")) keep(target.form);
  if (target === document.body) {
    reopenComposers();
    goToAddress();
    const inTree = one(".tree [aria-current]");
    if (inTree) inTree.closest(".tree").scrollTop = inTree.offsetTop - innerHeight / 2;
  }
  if (target.matches("body, #section") && !one(".ambiguity.current")) moveTo(one(".ambiguity.stop:target") ?? one(".ambiguity.stop"));
  // A line that has been replaced is no longer the address's target.
  if (target.matches(".source")) document.getElementById(location.hash.slice(1))?.classList.add("chosen");
  within(":is(#call-graph, #packages) .picture", target).forEach((picture) => (picture.scrollLeft = (picture.scrollWidth - picture.clientWidth) / 2));
  if (target.matches("body, .file-body")) {
    const focused = document.activeElement;
    all("#unsent > .on-lines").forEach(place);
    // A thread that was started above the files has now come with its own.
    for (const thread of all("#unsent > .thread")) if (one(`.file [id="${thread.id}"]`)) thread.remove();
    if (focused.closest(".on-lines")) focused.focus();
  }
  if (target.matches(".file") && one("[data-filters-files]").value) filterFiles();
  // What the keyboard was on has been replaced, by a thread say. Go on from there.
  if (target.matches(".thread, .talk") && document.activeElement === document.body && awaitsFocus) {
    moveTo(target.closest(".thread"));
  }
  awaitsFocus = false;
});

let awaitsFocus = false;
on("htmx:beforeSwap", ({ detail }) => (awaitsFocus = detail.target.matches(".composer, .talk")));

/* Unsent text stays in the browser until the server has it */

const storagePrefix = () => `patchdiff ${one("#change")?.dataset.owner} `;
const storageKey = (form) => storagePrefix() + form.dataset.keeps;

function keep(form) {
  const text = one("textarea", form).value;
  if (text) localStorage.setItem(storageKey(form), JSON.stringify({ text, lines: form.lines }));
  else localStorage.removeItem(storageKey(form));
}

function forget(form) {
  localStorage.removeItem(storageKey(form));
  if (form.matches("[id^=new-thread]")) form.reset();
}

function restore(form) {
  const kept = JSON.parse(localStorage.getItem(storageKey(form)));
  if (!kept || one("textarea", form).value === kept.text) return;
  one("textarea", form).value = kept.text;
  reveal(form);
}

function reveal(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

/* Comments on lines */

const LINE_ID = /^(f[0-9a-f]{12})([LR])(\d+)$/;

function composerFor(lines) {
  const { versions, file, path, side, line, end_line } = lines;
  const form = document.importNode(one("#composer").content, true).firstElementChild;
  form.lines = lines;
  Object.assign(form.dataset, { versions, keeps: ["lines", versions, file, side, line, end_line].join(" ") });
  for (const name of ["file", "side", "line", "end_line"]) form.elements[name].value = lines[name];
  const range = line === end_line ? line : `${line}–${end_line}`;
  const remarks = [side === "old" && "left side", versions !== one(".files").dataset.versions && "as you saw it earlier"];
  one(".place", form).textContent = [line ? `${path}:${range}` : path, ...remarks.filter(Boolean)].join(", ");
  one("#unsent").append(form);
  htmx.process(form);
  restore(form);
  return form;
}

// A form waits above the files until its line is on the page. One from another revision stays there, and still works.
function place(form) {
  const { versions, file, side, end_line } = form.lines;
  if (versions !== one(".files").dataset.versions) return;
  if (!end_line) return one(`#${file} .above`)?.append(form);
  const row = document.getElementById(`${file}${side === "old" ? "L" : "R"}${end_line}`)?.parentElement;
  if (!row) return;
  if (!row.nextElementSibling?.matches(".notes")) {
    const notes = Object.assign(document.createElement("tr"), { className: "notes" });
    for (const span of row.cells.length === 4 ? [2, 2] : [3]) notes.insertCell().colSpan = span;
    row.after(notes);
  }
  row.nextElementSibling[side === "old" ? "firstElementChild" : "lastElementChild"].append(form);
}

// A thread that has news may be new to the page. If its file is still to load, it will come with that.
function welcome(arrival) {
  const [thread, { versions }] = [document.importNode(arrival.content.firstElementChild, true), one(".files").dataset];
  thread.lines = { ...arrival.dataset, versions };
  arrival.remove();
  if (document.getElementById(thread.id)) return;
  if (thread.lines.side !== "old" || versions.startsWith("from=base")) place(thread);
  if (!thread.isConnected) one(`#${thread.lines.file} .above`)?.append(thread);
  htmx.process(thread);
}

function reopenComposers() {
  for (const key of one("#composer") ? Object.keys(localStorage) : []) {
    if (key.startsWith(`${storagePrefix()}lines `)) composerFor(JSON.parse(localStorage.getItem(key)).lines);
  }
}

function compose(file, cells = []) {
  if (!one("#composer")) return;
  for (const form of all(".on-lines")) if (!form.elements.body.value) form.remove();
  const [line = "", end_line = ""] = [cells[0], cells.at(-1)].map((cell) => cell?.id.match(LINE_ID)[3]);
  const side = cells[0]?.id.match(LINE_ID)[2] === "L" ? "old" : "new";
  const lines = { versions: one(".files").dataset.versions, file: file.id, path: file.dataset.path, side, line, end_line };
  const form = all(".on-lines").find((open) => JSON.stringify(open.lines) === JSON.stringify(lines)) ?? composerFor(lines);
  one("details", file).open = true;
  place(form);
  form.elements.body.focus();
}

function cancel(form) {
  forget(form);
  form.reset();
  if (form.matches(".on-lines")) form.remove();
  else form.closest(".answer").open = false;
  current?.focus();
}

/* The place that the keyboard is at, and the chosen lines */

let current = null;
let chosen = [];
let chosenFrom = null;
const sideOf = (cell) => cell?.id.replace(/\d+$/, "");

function choose(cell, extend = false) {
  if (!extend || sideOf(chosenFrom) !== sideOf(cell)) chosenFrom = cell;
  for (const old of chosen) old.classList.remove("chosen");
  const side = cell ? all(`[id^="${sideOf(cell)}"]`, cell.closest("table")) : [];
  const ends = [side.indexOf(chosenFrom), side.indexOf(cell)];
  chosen = side.slice(Math.min(...ends), Math.max(...ends) + 1);
  for (const now of chosen) now.classList.add("chosen");
}

function moveTo(element, { extend = false, block = "nearest", cell } = {}) {
  if (!element) return;
  current?.classList.remove("current");
  current = element;
  element.classList.add("current");
  if (!element.matches("a, summary")) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  (element.matches("summary") ? element.closest(".file") : element).scrollIntoView({
    block: element.matches("summary") ? "start" : block,
  });
  const numbers = element.matches(".row") ? all(".number[id]", element) : [];
  const sameSide = extend && chosenFrom && numbers.find((number) => number.id[13] === chosenFrom.id[13]);
  if (!extend || sameSide || cell) choose(cell ?? (sameSide || numbers.at(-1)), extend);
}

const headerEdge = () => one(".change-header")?.getBoundingClientRect().bottom ?? 0;

function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return element.isConnected && bottom > 0 && top < innerHeight;
}

// From where the keyboard is, or from the top of the window if the reader has scrolled away from that.
function step(selector, forwards, options) {
  const from = current && isOnScreen(current) ? current : null;
  const edge = headerEdge();
  const order = forwards ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isBeyond = (element) =>
    from ? from.compareDocumentPosition(element) & order : element.getBoundingClientRect().top >= edge === forwards;
  moveTo(all(selector)[forwards ? "find" : "findLast"]((next) => isBeyond(next) && next.checkVisibility()), options);
}

function currentFile() {
  const shown = current && isOnScreen(current) && current.closest(".file");
  return shown || all(".file").find((file) => file.getBoundingClientRect().bottom > headerEdge() + 20);
}

function goToAddress() {
  const target = location.hash && document.getElementById(location.hash.slice(1));
  if (!target || !target.matches(".number, .thread, .file")) return;
  reveal(one(".talk, summary", target) ?? target);
  if (target.matches(".number")) moveTo(target.parentElement, { block: "center", cell: target });
  else moveTo(target.matches(".file") ? one("summary", target) : target, { block: "center" });
}
addEventListener("hashchange", goToAddress);

/* Files */

const reach = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && htmx.trigger(entry.target, "reached")),
  { rootMargin: "900px" },
);

function awaitFile(placeholder) {
  // About as high as the file will be, so that the scroll bar tells the truth and few files load at once.
  placeholder.style.height = `${Math.min(placeholder.dataset.rows, 3000) * 20}px`;
  reach.observe(placeholder);
}

const headerSize = new ResizeObserver((entries) => {
  const header = entries.find((entry) => entry.target.isConnected)?.target;
  if (header) document.documentElement.style.setProperty("--header", `${header.offsetHeight}px`);
});

const linkTo = (file) => one(`.file-list [href="#${file.id}"]`);

function showViewed(file, isViewed) {
  one("[name=viewed]", file).checked = isViewed;
  one("details", file).open = !isViewed;
  linkTo(file).classList.toggle("viewed", isViewed);
  one("#viewed-count").textContent = all(".file-list .viewed").length;
  if (file.getBoundingClientRect().top < 0) file.scrollIntoView();
}

function filterFiles() {
  const words = one("[data-filters-files]").value.toLowerCase().split(/\s+/);
  for (const link of all(".file-list a")) {
    link.hidden = !words.every((word) => link.title.toLowerCase().includes(word));
    document.getElementById(link.hash.slice(1))?.toggleAttribute("hidden", link.hidden);
  }
}

on("scrollend", () => {
  const file = one(".files") && currentFile();
  const earlier = one(".file-list [aria-current]");
  earlier?.removeAttribute("aria-current");
  if (!file) return;
  const [link, list] = [linkTo(file), one("#file-links")];
  link.setAttribute("aria-current", "location");
  // The list must not jump back under someone who is scrolling it to another file.
  if (link === earlier || list.matches(":hover")) return;
  if (link.offsetTop < list.scrollTop || link.offsetTop > list.scrollTop + list.clientHeight - 24) {
    list.scrollTop = link.offsetTop - list.clientHeight / 2;
  }
});

/* Names */

// The name under the pointer in the diff. Its column is only near, since invisible characters are spelled out.
function nameAt({ target, clientX: x, clientY: y }) {
  const cell = target.closest(".row > .line");
  if (!cell || target.closest(".t-keyword, .t-comment, .remark, .invisible")) return null;
  const caret = document.caretPositionFromPoint?.(x, y) ?? document.caretRangeFromPoint(x, y);
  const node = caret?.offsetNode ?? caret?.startContainer;
  if (!node || !cell.contains(node)) return null;
  const range = new Range();
  range.setStart(cell, 0);
  range.setEnd(node, caret.offset ?? caret.startOffset);
  const at = range.toString().length;
  const words = cell.textContent.matchAll(/[\p{L}_$][\p{L}\p{N}_$]*/gu);
  const word = [...words].find((found) => found.index <= at && at <= found.index + found[0].length);
  if (!word) return null;
  // Word-level marks cut a name into several nodes.
  const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
  const end = word.index + word[0].length;
  for (let start = 0; start < end && texts.nextNode(); start += texts.currentNode.length) {
    if (start <= word.index) range.setStart(texts.currentNode, Math.min(word.index - start, texts.currentNode.length));
    range.setEnd(texts.currentNode, Math.min(end - start, texts.currentNode.length));
  }
  const { left, right } = range.getBoundingClientRect();
  return left <= x && x <= right ? { cell, range, name: word[0], column: word.index } : null;
}

async function peek(number, { name = "", column = 0 } = {}) {
  const [, file, side, line] = number.id.match(LINE_ID);
  const panel = one("#peek") ?? Object.assign(document.createElement("aside"), { id: "peek", className: "explorer" });
  Object.assign(panel, { tabIndex: -1, ariaLabel: "Definition and callers", textContent: "Looking…" });
  panel.setAttribute("hx-sync", "this:replace");
  one("#change").append(panel);
  panel.focus();
  const query = new URLSearchParams({ file, side: side === "L" ? "old" : "new", line, name, column });
  const page = new URL(one("a", number).href);
  await htmx.ajax("GET", `${page.pathname}/name?${one(".files").dataset.versions}&${query}`, { source: panel, target: panel });
  if (!panel.children.length && !panel.matches(".htmx-request")) closePeek();
}

function closePeek() {
  one("#peek")?.remove();
  current?.focus({ preventScroll: true });
}

on("mousemove", (event) => {
  const found = !event.buttons && nameAt(event);
  one(".on-name")?.classList.remove("on-name");
  found?.cell?.classList.add("on-name");
  CSS.highlights?.set("name", new Highlight(...(found ? [found.range] : [])));
});

/* Mouse */

let isDragging = false;

on("mousedown", (event) => {
  const cell = event.target.closest(".code .number[id]");
  if (!cell || event.button || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  isDragging = true;
  moveTo(cell.parentElement, { cell, extend: event.shiftKey });
});

on("mouseover", (event) => {
  const cell = isDragging && event.target.closest(".row")?.querySelector(`[id^="${sideOf(chosenFrom)}"]`);
  if (cell) choose(cell, true);
});

on("mouseup", () => {
  if (!isDragging) return;
  isDragging = false;
  history.replaceState(null, "", one("a", chosen[0]).href);
  compose(chosen[0].closest(".file"), chosen);
});

on("click", (event) => {
  const clicked = (selector) => event.target.closest(selector);
  if (clicked("[data-closes-peek]")) closePeek();
  // In the explorer, a line's address names its snapshot, so that it means the same line for good.
  if (clicked("[data-permalink] > .source > div > a")) history.replaceState(null, "", clicked(".linked").dataset.permalink);
  // A line of both sides is asked of the newer one.
  const name = getSelection().isCollapsed && nameAt(event);
  if (name) peek(all(".number[id]", name.cell.parentElement).findLast((cell) => cell.cellIndex < name.cell.cellIndex), name);
  if (clicked("[data-opens]")) document.getElementById(clicked("[data-opens]").dataset.opens).showModal();
  if (clicked(".ambiguity") && !clicked("textarea") && clicked(".ambiguity") !== current) moveTo(clicked(".ambiguity"));
  if (clicked("[data-cancels]")) cancel(clicked("form"));
  if (clicked("[data-comments]")) compose(clicked(".file"));
  if (clicked(".code .number") && !event.ctrlKey && !event.metaKey) event.preventDefault();
  if (clicked(".answer > summary")) setTimeout(() => one("textarea", clicked(".answer")).focus());
  // A link to a line of this very page needs no new page.
  const link = clicked("a[href*='&at=']:not(.number a)");
  const isHere = link?.search.startsWith(`?${one(".files")?.dataset.versions}&`) && document.getElementById(link.hash.slice(1));
  if (isHere && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    history.replaceState(null, "", link.href);
    goToAddress();
  }
  clicked("[data-closes]")?.closest("dialog").close();
  if (!clicked("a")) clicked("#problem")?.replaceChildren();
});

on("input", ({ target }) => {
  if (target.matches("[data-keeps] textarea")) keep(target.form);
  if (target.matches("[data-filters-files]")) filterFiles();
});

on("change", ({ target }) => {
  target.closest("[data-submits-itself]")?.submit();
  if (target.matches("[name=viewed]")) showViewed(target.closest(".file"), target.checked);
  if (target.matches("[data-checks-all]")) for (const box of all("[name=waive]")) box.checked = target.checked;
});

/* Keyboard */

const HEADINGS = ".file > details > summary";
const LINES = `[data-item], .row, .gap, .thread, .finding, ${HEADINGS}`;
// A file that has not loaded yet is a stop too, or its edits would be passed over.
const STOPS = `.stop, ${HEADINGS}:has(+ .waiting)`;

const KEYS = {
  j: () => step(LINES, true),
  k: () => step(LINES, false),
  J: () => step(".row", true, { extend: true }),
  K: () => step(".row", false, { extend: true }),
  n: () => step(STOPS, true, { block: "center" }),
  p: () => step(STOPS, false, { block: "center" }),
  "]": () => step(HEADINGS, true),
  "[": () => step(HEADINGS, false),
  d: () => chosen[0] && peek(chosen[0]),
  x: () => current?.matches(".thread") && one(".resolve", current)?.click(),
  c() {
    const answer = current?.matches(".thread") && all(".answer", current).at(-1);
    const field = answer ? one("textarea", answer) : one("[id^=new-thread] textarea");
    if (field) reveal(field);
    if (field) field.focus();
    else if (currentFile()) compose(currentFile(), chosen[0] && isOnScreen(current) ? chosen : []);
  },
  r() {
    const file = currentFile();
    if (!file) return;
    moveTo(one("summary", file));
    one("[name=viewed]", file).click();
    if (one("[name=viewed]", file).checked) step(HEADINGS, true);
  },
};

function onKeyInField(event) {
  const field = event.target;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && field.matches(".composer textarea, .ambiguity textarea")) {
    one(".primary", field.form).click();
  } else if (event.key === "Enter" && field.matches("[data-filters-files]")) {
    event.preventDefault();
    moveTo(one(".file:not([hidden]) summary"));
  } else if (event.key === "ArrowDown" && field.matches(".explorer-header input")) {
    event.preventDefault();
    moveTo(one("#found [data-item]"));
  } else if (event.key === "Escape" && !field.closest("dialog")) {
    event.preventDefault();
    field.blur();
    if (!field.value && field.form?.querySelector("[data-cancels]")) cancel(field.form);
    else current?.focus();
  }
}

on("keydown", (event) => {
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) return onKeyInField(event);
  // Many layouts type brackets with AltGr, which counts as Ctrl and Alt together.
  if ((event.ctrlKey && !event.altKey) || event.metaKey || one("dialog[open]")) return;
  // A live update replaces an element with one of the same id.
  if (current?.id && !current.isConnected) current = document.getElementById(current.id);
  const control = all("[data-key]").find((element) => element.dataset.key === event.key);
  const card = current?.matches(".ambiguity") && isOnScreen(current) && current;
  const answer = card && all("[data-answer-key]", card).find((element) => element.dataset.answerKey === event.key);
  if (answer) {
    // A key that is held down must not answer the next one unseen.
    if (!event.repeat) answer[answer.matches("textarea") ? "focus" : "click"]();
  } else if (event.key === "Enter" && event.target.matches(".gap")) {
    current = event.target.previousElementSibling ?? one("summary", event.target.closest(".file"));
    all("button", event.target).at(-1).click();
  } else if (event.key === "Escape" && one("#peek")) {
    closePeek();
  } else if (/^Arrow(Down|Up)$/.test(event.key) && event.target.matches("#found [data-item]")) {
    step("#found [data-item]", event.key === "ArrowDown");
  } else if (control) {
    reveal(control);
    control.focus();
    if (control.matches("button:not([data-only-focus])")) control.click();
  } else if (Object.hasOwn(KEYS, event.key)) {
    KEYS[event.key]();
  } else {
    return;
  }
  event.preventDefault();
});
