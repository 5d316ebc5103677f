// One trial of bench/page.py, on heat.weir in the working folder. Prints its figure.
//
//   node measure.js first-plot|no-plot|playback|frames

import assert from "node:assert/strict";
import { assertClose, button, choice, readAt, region, shows, stepOf } from "./actions.js";
import { launchBrowser, Site } from "./site.js";

/** The milliseconds from the start of loading to the end of the first frame that has `selector`. */
async function timeOf(page, selector) {
  await page.waitForFunction((wanted) => document.querySelector(wanted), selector);
  return page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => done(performance.now()))),
  );
}

async function verify(site, page, step) {
  const panel = region(page, "T, field");
  assert.equal(await stepOf(panel), step);
  const [value, x, y] = Object.values(await readAt(panel, [0.3, 0.6]));
  const element = [`--step=${step}`, `--start=${y},${x}`, "--count=1,1"];
  assertClose(value, Number(site.run("weir", "dump", "heat.weir", "T", ...element)));
}

const TRIALS = {
  async "first-plot"(site, last) {
    const page = await site.open("#/explore?data=heat.weir");
    const time = await timeOf(page, "[aria-label='T, field'] canvas");
    await verify(site, page, last);
    return time;
  },

  async "no-plot"(site) {
    await site.serve();
    return timeOf(await site.visit(site.address.replace("/?", "/icon.svg?")), "svg");
  },

  async playback(site, last) {
    const page = await site.open("#/explore?data=heat.weir&step=0");
    await shows(region(page, "T, field"), "step 0");
    await choice(page, "Speed").selectOption("60");
    await region(page, "T, field")
      .locator(".caption")
      .evaluate((caption) => {
        window.drawn = [];
        const observer = new MutationObserver(() => window.drawn.push(performance.now()));
        observer.observe(caption, { characterData: true, subtree: true });
      });
    await button(page, "Play").click();
    await page.waitForFunction((count) => window.drawn.length >= count, last, { polling: 200 });
    await verify(site, page, last);
    const drawn = await page.evaluate(() => window.drawn);
    assert.equal(drawn.length, last, "every step is drawn once");
    return (1000 * (last - 1)) / (drawn.at(-1) - drawn[0]);
  },

  async frames(site) {
    return (await site.visit("about:blank")).evaluate(async () => {
      const start = await new Promise(requestAnimationFrame);
      for (let frame = 1; frame < 60; frame++) await new Promise(requestAnimationFrame);
      return 60_000 / ((await new Promise(requestAnimationFrame)) - start);
    });
  },
};

const browser = await launchBrowser();
const site = new Site(browser, process.cwd());
try {
  const { steps } = JSON.parse(site.run("weir", "ls", "heat.weir", "--json"));
  console.log(await TRIALS[process.argv[2]](site, steps - 1));
} finally {
  await site.end();
  await browser.close();
}
