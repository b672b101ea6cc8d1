// Plays the drawings of one section together, on one clock, in about real time.

const SHORTEST_SECONDS = 3;
const LONGEST_SECONDS = 15;

export function playback(section) {
  const button = section.querySelector(".playback button");
  const slider = section.querySelector(".playback input");
  const real = Number(section.dataset.playback);
  const ms = 1000 * Math.min(Math.max(real, SHORTEST_SECONDS), LONGEST_SECONDS);
  let frame = null;

  function show(position) {
    slider.value = position;
    for (const drawing of section.querySelectorAll("svg.drawing")) {
      const strokes = [...drawing.querySelectorAll("g[data-time]")];
      const last = strokes.findLastIndex((stroke) => Number(stroke.dataset.time) <= position);
      strokes.forEach((stroke, index) => {
        stroke.classList.toggle("future", index > last);
        stroke.classList.toggle("now", index === last && position < 1);
      });
    }
  }

  function pause() {
    cancelAnimationFrame(frame);
    frame = null;
    button.textContent = "Play";
  }

  function play() {
    const began = performance.now() - (slider.valueAsNumber % 1) * ms;
    const step = () => {
      show(Math.min(1, (performance.now() - began) / ms));
      if (slider.valueAsNumber < 1) frame = requestAnimationFrame(step);
      else pause();
    };
    button.textContent = "Pause";
    step();
  }

  button.addEventListener("click", () => (frame === null ? play() : pause()));
  slider.addEventListener("input", () => {
    pause();
    show(slider.valueAsNumber);
  });
}
