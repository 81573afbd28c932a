for (const viewer of document.querySelectorAll(".viewer")) {
  const svg = viewer.querySelector("svg");
  const details = viewer.querySelector(".details");
  const whole = svg.getAttribute("viewBox");
  const view = svg.viewBox.baseVal;
  const inPicture = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());

  const zoom = (factor, centre = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) => {
    view.x = centre.x - (centre.x - view.x) * factor;
    view.y = centre.y - (centre.y - view.y) * factor;
    view.width *= factor;
    view.height *= factor;
  };
  const choose = (vertex) => {
    viewer.querySelector(".chosen")?.classList.remove("chosen");
    vertex?.classList.add("chosen");
    details.hidden = !vertex;
    details.textContent = vertex?.querySelector("title").textContent ?? "";
  };

  const actions = { in: () => zoom(0.75), out: () => zoom(1 / 0.75), fit: () => svg.setAttribute("viewBox", whole) };
  for (const button of viewer.querySelectorAll("button")) button.onclick = actions[button.dataset.action];
  for (const vertex of svg.querySelectorAll(".vertex")) {
    vertex.tabIndex = 0;
    vertex.onkeydown = (event) => event.key === "Enter" && choose(vertex);
  }

  // A pinch arrives as a wheel event with Ctrl held. A plain wheel is left to scroll the page.
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(Math.max(-0.25, Math.min(0.25, event.deltaY / 100))), inPicture(event));
  }, { passive: false });

  let held, travelled;
  svg.onpointerdown = (event) => { held = inPicture(event); travelled = 0; };
  svg.onpointermove = (event) => {
    if (!held || !event.buttons) return;
    const now = inPicture(event);
    view.x += held.x - now.x;
    view.y += held.y - now.y;
    travelled += Math.hypot(event.movementX, event.movementY);
  };
  svg.onclick = (event) => { if (!(travelled > 4)) choose(event.target.closest(".vertex")); };
}
