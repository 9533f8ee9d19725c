// Conveniences for reading an article. Nothing runs inside its frame, so this measures it from outside.
"use strict";

for (const frame of document.querySelectorAll("iframe.reader")) {
  const follow = () => {
    const body = frame.contentDocument?.body;
    // The limit ends the growth of a text whose own height depends on the frame's.
    const fit = () => (frame.style.height = `${Math.min(body.offsetHeight + 2, 30000)}px`);
    if (body?.childElementCount) new ResizeObserver(() => requestAnimationFrame(fit)).observe(body);
  };
  frame.addEventListener("load", follow);
  follow();
}
