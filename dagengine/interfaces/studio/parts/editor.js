import * as CM from "nicegui-codemirror";

const hiveQL = (keywords, functions) => CM.StreamLanguage.define({
  languageData: { commentTokens: { line: "--" }, closeBrackets: { brackets: ["(", "[", "'", '"', "`"] } },
  startState: () => ({ open: null }),
  token(stream, state) {
    state.open ??= stream.match(/^(['"`]|\/\*)/)?.[0];
    if (state.open) {
      const kind = { "/*": "comment", "`": null }[state.open];
      const rest = { "/*": /^.*?\*\//, "`": /^[^`]*`/, "'": /^([^'\\]|\\.)*'/, '"': /^([^"\\]|\\.)*"/ }[state.open];
      if (stream.match(rest)) state.open = null;
      else stream.skipToEnd();
      return kind === undefined ? "string" : kind;
    }
    if (stream.match(/^--.*/)) return "comment";
    if (stream.match(/^\$\{[^}]*\}/)) return "atom";
    if (stream.match(/^\d+(\.\d*)?(e[+-]?\d+)?(bd|[ysld])?\b/i)) return "number";
    const word = stream.match(/^\w+/)?.[0];
    if (!word) stream.next();
    else if (stream.peek() === "(" && functions.has(word.toLowerCase())) return "className";
    return word && keywords.has(word.toUpperCase()) ? "keyword" : null;
  },
});

const setMark = CM.StateEffect.define();
const errorMark = CM.StateField.define({
  create: () => CM.Decoration.none,
  update: (marks, change) =>
    change.effects.find((effect) => effect.is(setMark))?.value ?? (change.docChanged ? CM.Decoration.none : marks),
  provide: (field) => CM.EditorView.decorations.from(field),
});

const theme = () => (document.body.classList.contains("body--dark") ? CM.themes.githubDark : CM.themes.githubLight);

export default {
  template: "<div></div>",
  props: { text: String, database: String, readOnly: Boolean, keywords: Array, functions: Array, problem: Object },
  emits: ["edit", "act"],
  watch: { problem: "mark" },
  mounted() {
    const colours = new CM.Compartment();
    const actions = { "Mod-Enter": "run", "Shift-Mod-Enter": "explain", "Mod-s": "save" };
    const keys = Object.entries(actions).map(([key, action]) => ({ key, run: () => (this.act(action), true) }));
    const editing = [
      CM.Prec.highest(CM.keymap.of(keys)),
      CM.basicSetup,
      CM.placeholder("Write HiveQL here. Ctrl+Enter runs it, or the selection."),
      CM.EditorState.languageData.of(() => [{ autocomplete: this.complete }]),
      CM.EditorView.domEventHandlers({ blur: () => this.report() }),
      CM.EditorView.updateListener.of((update) => {
        if (update.docChanged) this.unreported ??= setTimeout(this.report, 500);
      }),
    ];
    this.view = new CM.EditorView({
      doc: this.text,
      parent: this.$el,
      extensions: [
        this.readOnly ? [CM.EditorView.editable.of(false)] : editing,
        hiveQL(new Set(this.keywords), new Set(this.functions)),
        errorMark,
        colours.of(theme()),
        CM.EditorView.lineWrapping,
        CM.EditorView.contentAttributes.of({ "aria-label": "HiveQL" }),
      ],
    });
    this.observer = new MutationObserver(() => this.view.dispatch({ effects: colours.reconfigure(theme()) }));
    this.observer.observe(document.body, { attributeFilter: ["class"] });
    this.mark();
    if (!this.readOnly) this.view.focus();
  },
  beforeUnmount() {
    clearTimeout(this.unreported);
    this.observer.disconnect();
    this.view.destroy();
  },
  methods: {
    report() {
      if (this.unreported) this.$emit("edit", this.view.state.doc.toString());
      this.unreported = clearTimeout(this.unreported);
    },
    act(action) {
      const text = this.view.state.doc.toString();
      const { from, to } = this.view.state.selection.main;
      // Blanks stand for what comes before a selection, so that errors have their place in the whole text.
      const script = from < to ? text.slice(0, from).replace(/[^\n]/gu, " ") + text.slice(from, to) : text;
      this.$emit("act", { action, text, script });
    },
    insert(text) {
      this.view.dispatch(this.view.state.replaceSelection(text));
      this.view.focus();
    },
    mark() {
      const { state } = this.view;
      let marks = CM.Decoration.none;
      if (this.problem && this.problem.line <= state.doc.lines && state.doc.length) {
        const line = state.doc.line(this.problem.line);
        const column = [...line.text].slice(0, this.problem.column).join("").length;
        const from = Math.max(0, Math.min(line.from + column, line.to - 1));
        const to = Math.max(state.wordAt(from + 1)?.to ?? 0, from + 1);
        const mark = CM.Decoration.mark({ class: "error-mark", attributes: { title: this.problem.message } });
        marks = CM.Decoration.set([mark.range(from, to)]);
        this.view.dispatch({ effects: CM.EditorView.scrollIntoView(from) });
      }
      this.view.dispatch({ effects: setMark.of(marks) });
    },
    async complete({ state, pos, explicit }) {
      const before = state.sliceDoc(Math.max(0, pos - 10000), pos);
      const inText = /string|comment/i.test(CM.syntaxTree(state).resolveInner(pos, -1).name);
      if (inText || !(explicit || /\b[a-z_]\w*\.?$/i.test(before.slice(-200)))) return null;
      const body = JSON.stringify({ before, after: state.sliceDoc(pos, pos + 10000), database: this.database });
      const response = await fetch(withKey("/complete"), { method: "POST", headers: { "content-type": "application/json" }, body });
      if (!response.ok) return null;
      const { typed, options } = await response.json();
      return { from: pos - typed, options, validFor: (text) => text.length >= typed && /^\w*$/.test(text) };
    },
  },
};
