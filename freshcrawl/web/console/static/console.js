// Conveniences only: every page works without this file.
"use strict";

// The server words times and cuts the charts' days in this zone.
const zone = encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone);
document.cookie = `freshcrawl_zone=${zone}; path=/; max-age=31536000; samesite=lax`;

for (const select of document.querySelectorAll("select[data-submit]")) {
  select.addEventListener("change", () => select.form.requestSubmit());
}

// A form that comes back with an error may be far down the page.
document.querySelector(".banner[autofocus]")?.closest(".card")?.scrollIntoView();

const isTyping = (event) => event.target.matches("input:not([type=checkbox]), textarea, select");

function onKeys(actions) {
  document.addEventListener("keydown", (event) => {
    const action = actions[event.key?.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || isTyping(event)) return;
    event.preventDefault();
    action(event);
  });
}

const search = document.querySelector("input[type=search]");
if (search) onKeys({ "/": () => search.select() });

const notice = document.querySelector(".decided");
if (notice) onKeys({ u: (event) => event.repeat || notice.querySelector("button")?.click() });

function startReview(bulk) {
  const cards = [...document.querySelectorAll("[data-held]")];
  const boxes = cards.map((each) => each.querySelector("input[type=checkbox]"));
  const all = document.getElementById("choose-all");
  const outOfView = document.getElementById("out-of-view");
  const chosen = () => boxes.filter((box) => box.checked).length;
  let current = 0;
  let isSent = false;

  function moveTo(index, scrolls = true) {
    cards[current].classList.remove("current");
    current = Math.max(0, Math.min(index, cards.length - 1));
    cards[current].classList.add("current");
    if (!scrolls) return;
    cards[current].focus({ preventScroll: true });
    cards[current].scrollIntoView({ block: "nearest" });
  }

  // The pixels of a card's texts that are on the screen, between the bar and the notice.
  function heightInView(card) {
    const box = card.querySelector(".pair").getBoundingClientRect();
    const bottom = Math.min(notice?.getBoundingClientRect().top ?? Infinity, innerHeight);
    return Math.min(box.bottom, bottom) - Math.max(box.top, bulk.getBoundingClientRect().bottom);
  }

  const isInView = (card) =>
    heightInView(card) >= Math.min(card.querySelector(".pair").offsetHeight, innerHeight / 2) / 2;

  function followView() {
    if (isInView(cards[current])) return;
    const heights = cards.map(heightInView);
    moveTo(heights.indexOf(Math.max(...heights)), false);
  }

  // A key acts only on an article that is marked as current and can be seen.
  const onCurrent = (action) => (isInView(cards[current]) ? action() : moveTo(current));

  function count() {
    outOfView.hidden = true;
    all.checked = chosen() === boxes.length;
    all.indeterminate = chosen() > 0 && !all.checked;
    for (const button of bulk.querySelectorAll("button")) {
      button.disabled = !chosen();
      button.querySelector("output").value = chosen() || "";
    }
  }

  // A key that is held down must not go on to decide the articles that follow.
  const decide = (decision) => (event) => {
    if (event.repeat || isSent) return;
    const button = (chosen() ? bulk : cards[current]).querySelector(`button[value=${decision}]`);
    if (!chosen()) return onCurrent(() => button?.click());
    outOfView.hidden = cards.every((card, index) => !boxes[index].checked || isInView(card));
    if (outOfView.hidden) button.click();
    else button.focus({ preventScroll: true });
  };

  all.addEventListener("change", () => boxes.forEach((box) => (box.checked = all.checked)));
  document.addEventListener("change", count);
  document.addEventListener("submit", (event) => {
    isSent = true;
    if (event.target.closest("[data-held]")) sessionStorage.setItem("held", current);
  });
  window.addEventListener("scroll", followView, { passive: true });
  window.addEventListener("pageshow", () => (isSent = false));
  cards.forEach((each, index) => each.addEventListener("click", () => moveTo(index, false)));
  onKeys({
    j: () => moveTo(current + 1),
    k: () => moveTo(current - 1),
    x: () => onCurrent(() => boxes[current].click()),
    a: decide("accept"),
    r: decide("reject"),
  });

  // After a decision, go on with the article that has taken the decided one's place.
  const resumed = Number(sessionStorage.getItem("held"));
  sessionStorage.removeItem("held");
  moveTo(resumed, resumed > 0);
  count();
}

const bulk = document.getElementById("bulk");
if (bulk) startReview(bulk);
