// An extension of JupyterLab for the course's notebooks. It wakes their questions, widgets and progress, and styles them.
(() => {
  // Only these cells are ever run unasked. They hold no code of a learner's, or of whoever sent the notebook.
  const WIDGET = /^(from batchlib\.study import predict\npredict\("[a-z0-9-]+"\)|from batchlib\.study import practice\npractice\(\)|from batchlib import widgets\nwidgets\.[a-z][a-z_]*\(\))$/;
  const PROGRESS = /^from batchlib\.study import progress\nprogress\(\)$/;
  const STYLE = `
    /* The code that asks a question is of no interest. */
    .jp-Cell:has(.prediction, .workbook-asking, .workbook-card) .jp-Cell-inputWrapper:has(.jp-InputPlaceholder) { display: none; }
    /* A failed check raises, for nbgrader, but its card has said it all. */
    .jp-OutputArea-child:has(.workbook-failed) + .jp-OutputArea-child:has([data-mime-type$="stderr"]) { display: none; }
    .workbook-open summary { cursor: pointer; }
    .workbook-open .jp-MarkdownOutput details > p { margin: 4px 0 8px 16px; }
    /* A flag moves to the next line whole. */
    .workbook-open .jp-RenderedHTMLCommon :not(pre) > code { display: inline-block; }
    /* So does a printed word or number. */
    .workbook-open .jp-OutputArea-output.jp-RenderedText pre { word-break: normal; overflow-wrap: anywhere; }
    /* The course's figures are 768 pixels wide. This swaps their light for dark, and keeps each hue. */
    [data-jp-theme-light="false"] .workbook-open :is(img[width="768"], img.widget-image, object.animation, :not(object) > img[src^="data:image/svg"]) { filter: invert(0.93) hue-rotate(180deg); }
    /* ipywidgets marks a widget whose kernel restarts, but not one whose kernel is shut down or out of reach. */
    .workbook-open .jp-OutputArea-output > :is(.jupyter-widgets-disconnected, .workbook-no-kernel .jupyter-widgets) {
      & > * { opacity: 0.35; pointer-events: none; }
      & .jupyter-widgets-disconnected::before { display: none; }
      &::before {
        content: "This has no kernel now. It wakes when the notebook has one again.";
        font: italic 14px var(--jp-content-font-family); color: var(--jp-content-font-color1); text-align: left; padding: 4px 0;
      }
    }
    /* nbgrader needs a chapter's solutions and exercises to have one file name, which begins like the lesson's. */
    .lm-TabBar-tab[title*="_exercises.ipynb"] .lm-TabBar-tabLabel::before { content: "Exercises: "; font-weight: bold; }
    .lm-TabBar-tab[title*="_exercises.ipynb"][title*="solutions/"] .lm-TabBar-tabLabel::before { content: "Solutions: "; }
  `;

  // Runs a cell without moving the cursor or counting as a change. If that shows nothing, its saved outputs stay.
  async function refresh(page, cell, kernel) {
    // In JupyterLite, Matplotlib may be missing, and the saved picture must then stay.
    const [importing, call] = cell.sharedModel.getSource().split("\n");
    const code = `try:\n  ${importing}\n  display(${call})\nexcept ImportError:\n  pass`;
    const future = kernel.requestExecute({ code, store_history: false, stop_on_error: false });
    const outputs = [];
    future.onIOPub = ({ header, content: { data, metadata } }) => {
      const isShown = header.msg_type === "display_data" && data["text/plain"] !== "None";
      if (isShown) outputs.push({ output_type: "display_data", data, metadata });
    };
    await future.done.catch(() => outputs.splice(0)); // The kernel may be restarted meanwhile.
    if (!outputs.length || cell.isDisposed || cell.executionState === "running") return;
    const wasDirty = page.model.dirty;
    cell.trusted = true;
    cell.outputs.fromJSON(outputs);
    page.model.dirty = wasDirty;
  }

  function wake(page, pattern) {
    const kernel = page.sessionContext.session?.kernel;
    for (const cell of kernel ? page.model.cells : []) {
      if (cell.type === "code" && pattern.test(cell.sharedModel.getSource())) refresh(page, cell, kernel);
    }
  }

  async function watch(app, page) {
    await page.context.ready;
    if (!page.model.getMetadata("workbook")) return;
    page.addClass("workbook-open");
    let isAsleep = true;
    function wakeOnceIdle(_, status) {
      if (/starting|dead/.test(status)) isAsleep = true;
      if (status !== "idle" || !isAsleep) return;
      isAsleep = false;
      wake(page, WIDGET);
      wake(page, PROGRESS);
    }
    const session = page.sessionContext;
    const markIfGone = () => page.toggleClass("workbook-no-kernel", session.session?.kernel?.connectionStatus !== "connected");
    await session.ready;
    session.statusChanged.connect(wakeOnceIdle);
    session.kernelChanged.connect(() => (isAsleep = true));
    session.kernelChanged.connect(markIfGone);
    session.connectionStatusChanged.connect(markIfGone);
    wakeOnceIdle(null, session.session?.kernel?.status);
    app.shell.currentChanged?.connect((_, { newValue }) => newValue === page && wake(page, PROGRESS), page);
  }

  // The box's text and the press go to the kernel in that order. Its own message for Enter would go first.
  function commitOnEnter({ key, target }) {
    if (key !== "Enter" || !target.matches?.(".prediction input")) return;
    target.dispatchEvent(new Event("change", { bubbles: true }));
    const button = target.closest(".prediction").querySelector("button.commit");
    button.focus();
    button.click();
  }

  function activate(app) {
    document.head.append(Object.assign(document.createElement("style"), { textContent: STYLE }));
    document.addEventListener("keydown", commitOnEnter, true);
    app.docRegistry.addWidgetExtension("Notebook", { createNew: (page) => void watch(app, page) });
  }

  // The interface through which JupyterLab loads a prebuilt extension.
  const plugin = { id: "workbook:plugin", autoStart: true, activate };
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB.workbook = { init: async () => {}, get: async () => () => plugin };
})();
