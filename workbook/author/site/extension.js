// What workbook/learner/contents.py does on a server: no saved notebook holds a widget, and the home page is up to date.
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

  function showProgress(app) {
    app.shell.currentChanged.connect(async (_, { newValue: page }) => {
      if (page?.context?.path !== course.contents) return;
      await page.context.ready;
      await page.sessionContext.ready;
      if (app.shell.currentWidget !== page) return;
      await app.commands.execute("notebook:run-all-cells", { activate: false });
      await page.content.scrollToItem(0, "start");
    });
  }

  function activate(app) {
    saveWithoutWidgets(app.serviceManager.contents);
    showProgress(app);
  }

  // The interface through which JupyterLab loads a prebuilt extension.
  const plugin = { id: "workbook:plugin", autoStart: true, activate };
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB.workbook = { init: async () => {}, get: async () => () => plugin };
})();
