const READABLE = 0.85; // the least scale at which a diagram opens

for (const viewer of document.querySelectorAll(".viewer")) {
  const [canvas, svg, details] = [".canvas", "svg", ".details"].map((part) => viewer.querySelector(part));
  const { width, height } = svg.viewBox.baseVal;
  let scale;

  const resize = (to) => { scale = Math.max(0.02, Math.min(to, 4)); svg.style.width = `${width * scale}px`; };
  // The point of the picture that is at (x, y) on the screen stays there.
  const zoom = (factor, x, y) => {
    const frame = canvas.getBoundingClientRect(), before = svg.getBoundingClientRect();
    x ??= frame.x + frame.width / 2;
    y ??= frame.y + frame.height / 2;
    resize(scale * factor);
    const after = svg.getBoundingClientRect(), growth = after.width / before.width;
    canvas.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
  };
  const choose = (vertex) => {
    viewer.querySelector(".chosen")?.classList.remove("chosen");
    vertex?.classList.add("chosen");
    details.hidden = !vertex;
    details.querySelector("pre").textContent = vertex?.querySelector("title").textContent ?? "";
    vertex?.scrollIntoView({ block: "nearest", inline: "nearest" });
  };

  const actions = {
    in: () => zoom(1.25),
    out: () => zoom(0.8),
    fit: () => resize(Math.min(1, (canvas.offsetWidth - 2) / width, (canvas.offsetHeight - 2) / height)),
    close: () => choose(),
  };
  for (const button of viewer.querySelectorAll("button")) button.onclick = actions[button.dataset.action];
  for (const vertex of svg.querySelectorAll(".vertex")) {
    vertex.tabIndex = 0;
    vertex.onkeydown = (event) => { if (event.key === "Enter") choose(vertex); };
  }
  document.addEventListener("keydown", (event) => event.key === "Escape" && choose());

  // A pinch arrives as a wheel event with Ctrl held. A plain wheel scrolls.
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(Math.max(-0.25, Math.min(0.25, -event.deltaY / 100))), event.clientX, event.clientY);
  }, { passive: false });

  let travelled;
  svg.onpointerdown = () => { travelled = 0; };
  svg.onpointermove = (event) => {
    if (!event.buttons || event.pointerType === "touch") return;
    canvas.scrollBy(-event.movementX, -event.movementY);
    travelled += Math.hypot(event.movementX, event.movementY);
  };
  svg.onclick = (event) => { if (!(travelled > 4)) choose(event.target.closest(".vertex")); };

  resize(Math.max(READABLE, Math.min(1, (canvas.offsetWidth - 20) / width)));
  viewer.style.setProperty("--height", `${height * scale + 20}px`);
  viewer.querySelector(".vertex.failed")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}
