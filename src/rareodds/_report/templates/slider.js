(() => {
  const models = JSON.parse(document.getElementById("slider-stops").textContent);
  const box = document.getElementById("slider");
  const choice = box.querySelector("select");
  const range = box.querySelector("input");
  const whole = (value) => Math.round(value).toLocaleString("en");
  const rate = (part, all) => (all > 0 ? (part / all).toFixed(3) : "n/a");

  function show() {
    const model = models[choice.selectedIndex];
    const at = range.valueAsNumber;
    const tp = model.tp[at], fp = model.fp[at];
    const fn = model.events - tp, tn = model.others - fp, all = model.events + model.others;
    const sampled = model.sampled ? ` (${model.sampled[at].toPrecision(3)} on the sampled scale)` : "";
    const texts = {
      threshold: model.threshold[at].toPrecision(3) + sampled,
      tp: whole(tp), fp: whole(fp), fn: whole(fn), tn: whole(tn),
      precision: rate(tp, tp + fp),
      recall: rate(tp, model.events),
      f1: rate(2 * tp, 2 * tp + fp + fn),
      accuracy: rate(tp + tn, all),
      alerts: `${(100 * (tp + fp) / all).toPrecision(3)}%`,
    };
    for (const cell of box.querySelectorAll("[data-show]")) cell.textContent = texts[cell.dataset.show];
  }

  function reset() {
    const model = models[choice.selectedIndex];
    range.max = model.threshold.length - 1;
    range.value = model.start;
    show();
  }

  choice.addEventListener("change", reset);
  range.addEventListener("input", show);
  reset();
  box.hidden = false;
})();
