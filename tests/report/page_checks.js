// What the tests of the pages ask a browser. Each check returns a list of faults, in words.
window.checks = (() => {
  // Rounding moves an edge by up to so many pixels.
  const SLACK = 1.5;
  // WCAG's level AA for ordinary text.
  const LEAST_CONTRAST = 4.5;
  const NUMBER = /(?<![\p{L}\d_-])\d[\d,.]*%?(?![\p{L}\d_-])/gu;

  function textNodes() {
    const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) {
      const node = walker.currentNode;
      if (node.data.trim() && !node.parentElement.closest("script, select")) {
        nodes.push(node);
      }
    }
    return nodes;
  }

  function isWithin(inner, outer) {
    return (
      inner.left >= outer.left - SLACK && inner.right <= outer.right + SLACK &&
      inner.top >= outer.top - SLACK && inner.bottom <= outer.bottom + SLACK
    );
  }

  // A stacked table repeats its titles in its cells, and paper has no slider.
  function isHiddenOnPurpose(element) {
    const onPaper = matchMedia("print").matches;
    return element.closest("[class*=stacked] thead") || (onPaper && element.closest("#slider"));
  }

  function faultOfNumber(element, boxes) {
    if (boxes.length === 0 || !element.checkVisibility()) {
      return "hidden";
    }
    if (boxes.length > 1) {
      return element.closest("td") ? "broken across lines" : null;
    }
    const [box] = boxes;
    const frames = [element.closest("td, th"), element.closest(".scroll"), document.body];
    if (frames.some((frame) => frame && !isWithin(box, frame.getBoundingClientRect()))) {
      return "cut off";
    }
    const onTop = document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
    return onTop && (element.contains(onTop) || onTop.contains(element)) ? null : "covered";
  }

  // The window must be as high as the page, since only what it shows can be found to be on top.
  function numbers() {
    const faults = [];
    let checked = 0;
    for (const node of textNodes().filter((node) => !isHiddenOnPurpose(node.parentElement))) {
      for (const match of node.data.matchAll(NUMBER)) {
        const range = document.createRange();
        range.setStart(node, match.index);
        range.setEnd(node, match.index + match[0].length);
        const fault = faultOfNumber(node.parentElement, [...range.getClientRects()]);
        checked += 1;
        if (fault) {
          faults.push(`${match[0]} is ${fault} in: ${node.data.trim().slice(0, 40)}`);
        }
      }
    }
    for (const frame of [document.documentElement, ...document.querySelectorAll(".scroll")]) {
      if (frame.scrollWidth > frame.clientWidth + SLACK) {
        faults.push(`${frame.scrollWidth} pixels must be scrolled: ${frame.innerText.slice(0, 60)}`);
      }
    }
    return checked > 0 ? faults : ["the page has no number"];
  }

  function channels(colour) {
    return colour.match(/[\d.]+/g).map(Number);
  }

  function luminance(colour) {
    const [red, green, blue] = colour.map((value) =>
      value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  function contrastOf(first, second) {
    const [darker, lighter] = [luminance(first), luminance(second)].sort((a, b) => a - b);
    return (lighter + 0.05) / (darker + 0.05);
  }

  function background(element) {
    const colour = channels(getComputedStyle(element).backgroundColor);
    return colour[3] === 0 ? background(element.parentElement) : colour;
  }

  function contrast() {
    const faults = [];
    for (const element of new Set(textNodes().map((node) => node.parentElement))) {
      for (const part of [null, "::before"]) {
        const colour = channels(getComputedStyle(element, part).color);
        const ratio = contrastOf(colour, background(element));
        if (ratio < LEAST_CONTRAST) {
          faults.push(`contrast ${ratio.toFixed(1)}: ${element.textContent.trim().slice(0, 40)}`);
        }
      }
    }
    return faults;
  }

  function overlap(first, second) {
    const across = Math.min(first.right, second.right) - Math.max(first.left, second.left);
    const down = Math.min(first.bottom, second.bottom) - Math.max(first.top, second.top);
    // A line's box is higher than its letters, so those of neighbouring lines may touch.
    return across > SLACK && down > 0.35 * Math.min(first.height, second.height);
  }

  // An image can't be looked into, so each figure is laid out once more, as part of the page.
  function figures() {
    const faults = [];
    const holder = document.body.appendChild(document.createElement("div"));
    for (const image of document.images) {
      const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (byte) => byte.charCodeAt(0));
      const svg = new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml");
      holder.replaceChildren(svg.documentElement);
      const frame = holder.firstChild.getBoundingClientRect();
      const texts = [...holder.querySelectorAll("text")].map((text) => ({
        words: text.textContent,
        box: text.getBoundingClientRect(),
        // The boxes of slanted texts overlap even where their letters don't.
        isSlanted: /rotate\(-(?!0|90)/.test(text.getAttribute("transform")),
      }));
      const say = (fault) => faults.push(`${image.alt.slice(0, 30)}: ${fault}`);
      texts.forEach((text, position) => {
        if (!isWithin(text.box, frame)) {
          say(`${text.words} is cut off`);
        }
        for (const other of texts.slice(0, position)) {
          if (!text.isSlanted && !other.isSlanted && overlap(text.box, other.box)) {
            say(`${text.words} covers ${other.words}`);
          }
        }
      });
      const drawing = holder.querySelector("#patch_2")?.getBoundingClientRect();
      if (drawing && drawing.width < 0.33 * frame.width) {
        say("the names leave no room for the drawing");
      }
    }
    holder.remove();
    return faults;
  }

  return { numbers, contrast, contrastOf, figures, paper: () => background(document.body) };
})();
