// A vertex's <title> holds its name, then its operators and counters.
const detailsOf = (vertex) => vertex.querySelector("title").textContent;
const nameOf = (vertex) => detailsOf(vertex).split("\n")[0];

export default {
  template: `
    <div @keydown.esc="choose({ target: $el })">
      <div v-if="zoomable" class="zoom line">
        <q-btn flat dense icon="add" aria-label="Zoom in" @click="scale *= 1.25" />
        <q-btn flat dense icon="remove" aria-label="Zoom out" @click="scale /= 1.25" />
        <q-btn flat dense icon="fit_screen" aria-label="Show it all" @click="fit(0)" />
      </div>
      <div class="canvas" ref="canvas" :style="{ '--scale': scale }" v-html="svg" @click="choose" @keydown.enter="choose" />
      <aside v-if="details" class="details">
        <q-btn flat dense round icon="close" size="sm" aria-label="Close the details" @click="choose" />
        <pre>{{ details }}{{ progress?.[chosen] ? "\\n\\nSo far\\n" + progress[chosen].counters : "" }}</pre>
      </aside>
    </div>`,
  props: { svg: String, zoomable: Boolean, progress: Object },
  data: () => ({ scale: 1, details: "", chosen: "" }),
  watch: { progress: "fill" },
  mounted() {
    const { canvas } = this.$refs;
    this.image = canvas.querySelector("svg");
    this.image.style.width = `calc(${this.image.viewBox.baseVal.width}px * var(--scale))`;
    for (const vertex of canvas.querySelectorAll(".vertex")) {
      Object.assign(vertex, { tabIndex: 0, role: "button", ariaLabel: nameOf(vertex) });
    }
    if (this.zoomable) this.fit(0.72); // any smaller, and it could not be read
    this.fill();
  },
  methods: {
    fit(least) {
      const { width, height } = this.image.viewBox.baseVal;
      const { clientWidth, clientHeight } = this.$refs.canvas;
      this.scale = Math.max(least, Math.min(1, (clientWidth - 4) / width, (clientHeight - 4) / height));
    },
    choose({ target }) {
      const vertex = target.closest(".vertex");
      this.image.querySelector(".chosen")?.classList.remove("chosen");
      vertex?.classList.add("chosen");
      [this.details, this.chosen] = vertex ? [detailsOf(vertex), nameOf(vertex)] : ["", ""];
      this.$nextTick(() => vertex?.scrollIntoView({ block: "nearest", inline: "nearest" }));
    },
    fill() {
      for (const vertex of this.progress ? this.image.querySelectorAll(".vertex") : []) {
        const { share, label, running } = this.progress[nameOf(vertex)];
        const body = vertex.querySelector("rect");
        if (!vertex.querySelector(".done")) {
          body.after(body.cloneNode());
          body.nextSibling.classList.add("done");
        }
        body.nextSibling.style.cssText = `width: ${share * body.width.baseVal.value}px; fill: ${body.getAttribute("stroke")}`;
        vertex.querySelectorAll("text")[1].textContent = label;
        vertex.classList.toggle("running", running);
        vertex.classList.toggle("waiting", label === "waiting");
      }
    },
  },
};
