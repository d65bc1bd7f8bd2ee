// The buttons of an animation. CSS does the moving, so these only stop its clock or set it.
const byId = (id) => document.getElementById(id);
const JUST_AFTER_MS = 0.05; // So that all which happens at a moment has happened.
const moments = document.documentElement.dataset.moments.split(" ").map((seconds) => 1000 * seconds + JUST_AFTER_MS);
const clocks = () => document.getAnimations();

function now() {
  const { progress, duration } = clocks()[0].effect.getComputedTiming();
  return progress * duration;
}

function show(time, isPlaying) {
  for (const clock of clocks()) {
    const { delay, duration } = clock.effect.getTiming();
    if (isPlaying) clock.play();
    else clock.pause();
    clock.currentTime = time + delay + duration; // A whole turn later, since the delay may be negative.
  }
  byId("play").textContent = isPlaying ? "Pause" : "Play";
  const captions = document.querySelectorAll(".caption");
  byId("said").textContent = isPlaying ? "" : captions[moments.findLastIndex((moment) => moment <= time)]?.textContent;
}

byId("play").onclick = () => show(now(), clocks()[0].playState === "paused");
byId("step").onclick = () => show(moments.find((moment) => moment > now() + JUST_AFTER_MS) ?? moments[0], false);
byId("back").onclick = () => show(moments.findLast((moment) => moment < now() - JUST_AFTER_MS) ?? moments.at(-1), false);
if (matchMedia("(prefers-reduced-motion: reduce)").matches) byId("play").textContent = "Play";
byId("buttons").onmousedown = (event) => event.preventDefault(); // A click leaves the keyboard with the notebook.
byId("buttons").style.display = "flex";
