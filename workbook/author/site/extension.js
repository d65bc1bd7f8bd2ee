// What workbook/learner/contents.py does on a server: no saved notebook holds a widget.
// It also keeps two tabs of the browser from losing what was typed in either, and fetches the large packages.
(() => {
  const course = COURSE;

  function markdown(text) {
    return { output_type: "display_data", data: { "text/markdown": text, "text/plain": text }, metadata: {} };
  }

  function settled(output) {
    if (!output.data?.[course.view]) return [output];
    const { [course.view]: _, ...data } = output.data;
    if (data["text/html"]) return [{ ...output, data }];
    return data["image/png"] ? [{ ...output, data }, markdown(course.still)] : [markdown(course.gone)];
  }

  function saveWithoutWidgets(contents) {
    const save = contents.save.bind(contents);
    contents.save = (path, model) => {
      if (model?.type === "notebook") {
        for (const cell of model.content?.cells ?? []) {
          if (cell.outputs) cell.outputs = cell.outputs.flatMap(settled);
        }
      }
      return save(path, model);
    };
  }

  // Leaves out outputs and metadata, which change whenever a notebook is opened or run.
  function typed(notebook) {
    const sources = notebook.cells.map((cell) => [cell.source].flat().join(""));
    return JSON.stringify(sources.filter(Boolean));
  }

  // A page that is served over plain HTTP has no locks.
  function oneTabAtATime(work) {
    return navigator.locks ? navigator.locks.request("workbook-saving", work) : work();
  }

  // This stands in for JupyterLab's "File Changed" dialog, whose Overwrite the next key would press in mid-typing.
  function keepInStep(app, context) {
    const contents = app.serviceManager.contents;
    const otherTabs = new BroadcastChannel("workbook-saved");
    const save = context.save.bind(context);
    const isNotebook = context.model.cells !== undefined;
    const typedHere = () => (isNotebook ? typed(context.model.toJSON()) : context.model.toString());
    let lastSeen = typedHere();

    async function stored() {
      const { content } = await contents.get(context.path, { content: true, format: isNotebook ? "json" : "text" });
      return isNotebook ? typed(content) : content;
    }

    async function catchUp() {
      const theirs = await stored().catch(() => lastSeen); // The file may have been deleted.
      if (theirs !== lastSeen && theirs !== typedHere()) {
        if (typedHere() === lastSeen) await context.revert();
        else await keepCopy(app, context.path);
      }
      lastSeen = theirs;
    }

    context.save = () =>
      oneTabAtATime(async () => {
        await catchUp();
        await save();
        lastSeen = await stored();
        otherTabs.postMessage(context.path);
      });
    otherTabs.onmessage = ({ data: path }) => path === context.path && oneTabAtATime(catchUp);

    const saveOnLeaving = () => context.model.dirty && context.save();
    window.addEventListener("blur", saveOnLeaving);
    context.disposed.connect(() => {
      window.removeEventListener("blur", saveOnLeaving);
      otherTabs.close();
    });
  }

  async function keepCopy(app, path) {
    const folder = path.split("/").slice(0, -1).join("/");
    const copy = await app.serviceManager.contents.copy(path, folder);
    await notify(app, `You also changed this file in another tab. That version is kept as ${copy.name}`, "warning");
  }

  function notify(app, message, type, autoClose = false) {
    return app.commands.execute("apputils:notify", { message, type, options: { autoClose } });
  }

  // Puts a request for the large packages ahead of each one that may draw. In the exercises only "Run yours" waits for them.
  function fetchFirst(app, page, kernel) {
    const execute = kernel.requestExecute.bind(kernel);
    const asked = new Map(); // For each package, whether a request has waited for it.
    const forgetOnRestart = (_, status) => /starting/.test(status) && asked.clear();
    kernel.statusChanged.connect(forgetOnRestart);

    async function fetchPackages(names, wait) {
      const addresses = JSON.stringify(Object.fromEntries(names.map((name) => [name, course.fetched[name]])));
      // Pyodide loads the course when it sees an import of it. In a function, that leaves no name among the learner's.
      const code = [
        "async def _fetch():",
        `  from ${course.library}.course import COURSE`,
        "  from workbook import browser",
        `  await browser.fetch(COURSE, ${addresses}, wait=${wait ? "True" : "False"})`,
        "await _fetch()",
        "del _fetch",
      ].join("\n");
      const { done } = execute({ code, silent: true, store_history: false, stop_on_error: false });
      if (!wait) return;
      const notice = notify(app, `Fetching ${names.join(" and ")}…`, "in-progress");
      await done.catch(() => {}); // The kernel may be restarted meanwhile.
      app.commands.execute("apputils:dismiss-notification", { id: await notice });
    }

    kernel.requestExecute = (content, ...rest) => {
      const cell = [...page.model.cells].find((each) => each.sharedModel.getSource() === content.code);
      const tagged = Object.keys(course.fetched).filter((name) => cell?.getMetadata("tags")?.includes(`fetch-${name}`));
      const isQuestion = content.code.includes(`${course.library}.study import pr`); // Or the progress, or practice.
      const wait = !page.context.path.endsWith("_exercises.ipynb") || content.code.includes("solved(");
      const wanted = isQuestion ? [] : [...Object.keys(course.fetched).slice(0, 2), ...tagged];
      const names = wanted.filter((name) => !asked.has(name) || (wait && !asked.get(name)));
      if (names.length) fetchPackages(names, wait);
      for (const name of names) asked.set(name, wait);
      return execute(content, ...rest);
    };
  }

  function watchNotebooks(app) {
    function createNew(page) {
      page.sessionContext.kernelChanged.connect((_, { newValue }) => newValue && fetchFirst(app, page, newValue), page);
      // The list of files would leave a phone no room for the notebook.
      page.sessionContext.ready.then(() => innerWidth < 700 && app.shell.collapseLeft());
    }
    app.docRegistry.addWidgetExtension("Notebook", { createNew });
  }

  async function welcome(app) {
    await app.restored;
    notify(app, "Your work is saved only in this browser. To keep a copy, choose File > Download.", "info", 10000);
  }

  function shareBetweenTabs(app) {
    const known = new WeakSet(); // Two views of one file have one context.
    function createNew(_, context) {
      if (!known.has(context)) context.ready.then(() => keepInStep(app, context));
      known.add(context);
      return { dispose() {} };
    }
    for (const kind of ["Notebook", "Editor"]) app.docRegistry.addWidgetExtension(kind, { createNew });
  }

  // JupyterLite cancels every queued cell after any error, whatever its tags. So Run All sends exercises one by one.
  function runPastFailedChecks(app) {
    const execute = app.commands.execute.bind(app.commands);
    async function oneByOne(page) {
      for (let index = 0; index < page.model.cells.length && app.shell.currentWidget === page; index++) {
        page.content.activeCellIndex = index;
        page.content.deselectAll();
        const succeeded = await execute("notebook:run-cell");
        const tags = page.model.cells.get(index).getMetadata("tags") ?? [];
        if (!succeeded && !tags.includes("raises-exception")) return;
      }
    }
    app.commands.execute = (id, args) => {
      const page = app.shell.currentWidget;
      if (!page?.context?.path.endsWith("_exercises.ipynb")) return execute(id, args);
      if (id === "notebook:restart-run-all") return execute("notebook:restart-kernel").then((did) => did && oneByOne(page));
      return id === "notebook:run-all-cells" ? oneByOne(page) : execute(id, args);
    };
  }

  function activate(app) {
    runPastFailedChecks(app);
    shareBetweenTabs(app);
    watchNotebooks(app);
    welcome(app);
    saveWithoutWidgets(app.serviceManager.contents);
  }

  // The interface through which JupyterLab loads a prebuilt extension.
  const plugin = { id: "workbook-saving:plugin", autoStart: true, activate };
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["workbook-saving"] = { init: async () => {}, get: async () => () => plugin };
})();
