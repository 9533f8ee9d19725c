// The rows of a source's forms, and point and click.
"use strict";

for (const button of document.querySelectorAll("[data-add-row]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const row = button.previousElementSibling.cloneNode(true);
    for (const input of row.querySelectorAll("input")) input.value = "";
    button.before(row);
    row.querySelector("input").focus();
  });
}

// What is typed replaces a password's mask, and is not added to it.
for (const input of document.querySelectorAll("input[type=password]")) {
  input.addEventListener("focus", () => input.select());
}

// The frame runs no script of its own, so this one listens there for it.
function startPicker(form) {
  const frame = form.querySelector("iframe");
  const field = (name) => form.querySelector(`input[name=${name}]`);
  const place = `picker ${field("task").value} ${field("shown").value} ${field("plain").value}`;
  let hovered;

  function listen(page) {
    page.addEventListener("mouseover", (event) => {
      hovered?.removeAttribute("data-hover");
      (hovered = event.target).setAttribute("data-hover", "");
    });
    page.addEventListener("click", (event) => {
      event.preventDefault();
      field("clicked").value = event.target.closest("[data-n]").dataset.n;
      form.requestSubmit();
    });
  }

  // A picture that never arrives would delay the frame's load event.
  const waiting = setInterval(() => {
    const page = frame.contentDocument;
    if (!page || page.URL === "about:blank" || page.readyState === "loading") return;
    clearInterval(waiting);
    listen(page);
    const [inner, outer] = JSON.parse(sessionStorage.getItem(place) ?? "[0, 0]");
    const scrollBack = () => frame.contentWindow.scrollTo({ top: inner, behavior: "instant" });
    window.scrollTo(0, outer);
    scrollBack();
    frame.addEventListener("load", () => frame.contentWindow.scrollY < inner && scrollBack());
    frame.dataset.ready = "";
  }, 30);

  form.addEventListener("submit", () => {
    sessionStorage.setItem(place, JSON.stringify([frame.contentWindow.scrollY, window.scrollY]));
  });
  form.addEventListener("change", () => form.querySelector("[data-for-part]").replaceChildren());
}

const picker = document.getElementById("pick");
if (picker) startPicker(picker);
