// The threshold slider. Its stops hold exact counts, so nothing here is interpolated.
(() => {
  const models = JSON.parse(document.getElementById("slider-stops").textContent);
  const section = document.getElementById("slider");
  const modelMenu = section.querySelector("select");
  const slider = section.querySelector("input");

  function countText(count) {
    return Math.round(count).toLocaleString("en");
  }

  function rateText(part, whole) {
    return whole > 0 ? (part / whole).toFixed(3) : "n/a";
  }

  function thresholdText(model, stop) {
    const text = model.threshold[stop];
    if (!model.sampled) {
      return text;
    }
    return `${text} (${model.sampled[stop]} on the sampled scale)`;
  }

  // Return the text of each element, by its data-show attribute.
  function textsAt(model, stop) {
    const tp = model.tp[stop];
    const fp = model.fp[stop];
    const fn = model.events - tp;
    const tn = model.others - fp;
    const population = model.events + model.others;
    const percentFlagged = (100 * (tp + fp)) / population;
    return {
      threshold: thresholdText(model, stop),
      tp: countText(tp),
      fp: countText(fp),
      fn: countText(fn),
      tn: countText(tn),
      precision: rateText(tp, tp + fp),
      recall: rateText(tp, model.events),
      f1: rateText(2 * tp, 2 * tp + fp + fn),
      accuracy: rateText(tp + tn, population),
      alerts: `${percentFlagged.toPrecision(3)}%`,
    };
  }

  function showCurrentStop() {
    const texts = textsAt(models[modelMenu.selectedIndex], slider.valueAsNumber);
    for (const element of section.querySelectorAll("[data-show]")) {
      element.textContent = texts[element.dataset.show];
    }
    // The slider's own value is only the position of a stop, which tells a listener nothing.
    slider.setAttribute(
      "aria-valuetext",
      `${texts.threshold}, precision ${texts.precision}, recall ${texts.recall}`,
    );
  }

  // Each model has its own stops, and starts at its own threshold.
  function showSelectedModel() {
    const model = models[modelMenu.selectedIndex];
    slider.max = model.threshold.length - 1;
    slider.value = model.start;
    showCurrentStop();
  }

  modelMenu.addEventListener("change", showSelectedModel);
  slider.addEventListener("input", showCurrentStop);
  showSelectedModel();
  // Where scripts do not run, the slider would do nothing, so it is hidden until now.
  section.hidden = false;
})();
