// The book's sliders, predictions and search. Every page reads without this script.
document.documentElement.classList.add("has-script");

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Sliders over frames that the real widget drew. A position is a setting's number, and then each slider's index.
async function wakeDeck(root) {
  const deck = await (await fetch(root.dataset.deck)).json();
  const sliders = [...root.querySelectorAll("input")];
  const readouts = Object.values(deck.sliders);
  const [image, stage, sentence] = ["img", ".stage", "[role=status]"].map((name) => root.querySelector(name));
  const fetched = new Map();
  let position = deck.start;

  // Once a reader reaches for a slider, all that one move can show is fetched.
  function fetchAhead() {
    for (const [at, own] of readouts.entries()) {
      for (const index of own.keys()) {
        const [src] = deck.frames[position.with(at + 1, index).join("-")];
        if (!fetched.has(src)) fetched.set(src, element("img", { src }));
      }
    }
  }

  function play(address) {
    const shown = stage.lastElementChild;
    const next = element("object", { data: address, ariaLabel: shown.ariaLabel });
    next.onload = () => {
      while (next.previousElementSibling) next.previousElementSibling.remove();
    };
    stage.append(next);
  }

  function move(wanted) {
    position = position.map((index, at) => wanted[at] ?? index);
    position = deck.stops[position.join("-")] ?? position;
    const [address, words] = deck.frames[position.join("-")];
    for (const [at, slider] of sliders.entries()) {
      slider.value = position[at + 1];
      slider.ariaValueText = slider.nextElementSibling.textContent = readouts[at][slider.value];
    }
    if (stage) play(address);
    else Object.assign(image, { src: address, alt: words });
    sentence.textContent = words;
    fetchAhead();
  }

  for (const [at, slider] of sliders.entries()) {
    slider.value = position[at + 1]; // A browser may have put back where it was before a reload.
    slider.ariaValueText = readouts[at][slider.value];
    slider.oninput = () => move({ [at + 1]: slider.valueAsNumber });
  }
  for (const button of root.querySelectorAll("button")) button.onclick = () => move(deck.presets[button.textContent]);
  for (const name of ["pointerenter", "focusin"]) root.querySelector(".controls").addEventListener(name, fetchAhead);
  for (const control of root.querySelectorAll("input, button")) control.disabled = false;
}

// A browser may refuse to store anything.
function remembered(key, value) {
  try {
    if (value !== undefined) localStorage.setItem(key, value);
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

function wakePrediction(root) {
  const { name, unit, number, options } = JSON.parse(root.dataset.prediction);
  const key = `prediction ${name}`;
  const fold = root.querySelector("details");
  const verdict = element("div", { role: "status", tabIndex: -1 });
  const again = element("button", { type: "button", onclick: () => commit("") }, "Ask me again");
  const box = element("input", { inputMode: "decimal", size: 8, autocomplete: "off" });
  const buttons = options.map(({ label }) => element("button", { type: "button", onclick: () => commit(label) }, label));
  const typing = [element("label", {}, "Your number ", box, ` ${unit}`), element("button", {}, "Commit")];
  const fields = element("fieldset", { className: unit === null ? "choices" : "" }, ...(unit === null ? buttons : typing));

  function optionFor(said) {
    if (unit === null) return options.find(({ label }) => label === said);
    if (!new RegExp(`^(${number})$`).test(said)) return undefined;
    const value = Number(said.replaceAll(",", ""));
    return options.find(({ range }) => !range || (range[0] <= value && value <= range.at(-1)));
  }

  function show(said) {
    const option = optionFor(said);
    fields.disabled = fold.open = Boolean(option);
    fold.hidden = !option;
    again.hidden = !option || option.right;
    box.value = said;
    verdict.innerHTML = option?.verdict ?? "";
    for (const [at, button] of buttons.entries()) {
      button.className = option && options[at].right ? "right" : options[at] === option ? "wrong" : "";
    }
  }

  function commit(said) {
    remembered(key, said);
    show(said);
    (said ? verdict : fields.querySelector("input, button")).focus({ preventScroll: true });
  }

  function onsubmit(event) {
    event.preventDefault();
    const said = box.value.trim().replace("−", "-").replace(unit, "").trim();
    if (optionFor(said)) commit(said);
    else verdict.textContent = "Type one number first, such as 7 or 2.5. A guess is fine.";
  }

  root.replaceChildren(element("form", { onsubmit }, fields), verdict, fold, again);
  show(remembered(key) ?? "");
}

// The index leaves out answers and hints, and so must the excerpts, which come from the pages themselves.
function keepAnswersOutOfSearch() {
  const asText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    for (const secret of page.querySelectorAll(".no-search, .launch")) secret.remove();
    return asText(page.documentElement.outerHTML, anchor);
  };
}

function goToSearchedWord() {
  const firstMark = () => [...document.querySelectorAll("article .highlighted")].find((mark) => mark.checkVisibility());
  if (!location.hash) setTimeout(() => firstMark()?.scrollIntoView({ block: "center" }), 100); // Sphinx marks it after 10 ms.
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("[data-deck]").forEach(wakeDeck);
  document.querySelectorAll("[data-prediction]").forEach(wakePrediction);
  if (typeof Search === "undefined") goToSearchedWord();
  else keepAnswersOutOfSearch();
});

// On a phone a picture is wider than the screen, so that its labels can be read. A tap fits the whole of it in.
document.addEventListener("click", ({ target }) => {
  if (target.matches(".picture img")) target.parentElement.classList.toggle("fitted");
});
