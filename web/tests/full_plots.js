// The other plots, their exports, playback and layouts.

import { ALL_FORMATS, BufferSource, Input } from "mediabunny";
import assert from "node:assert/strict";
import fs from "node:fs";
import {
  assertClose,
  button,
  calculate,
  choice,
  confirm,
  dragOver,
  field,
  fromMenu,
  readAt,
  region,
  saved,
  shows,
  stepOf,
  until,
  viewOf,
} from "./actions.js";
import { BUILD, PRELOAD, PYTHON, suite } from "./site.js";

/** Twelve steps of T = 100 × step + 10 × y + x, with y falling; a ball; and a long line with one spike. */
const MADE = (name, offset) => `
with netCDF4.Dataset("${name}", "w") as file:
    for dimension, size in dict(time=None, y=4, x=6, n=24, long=100000).items():
        file.createDimension(dimension, size)
    file.createVariable("y", "f8", ("y",))[:] = [3, 2, 1, 0]
    steps, y, x = np.ogrid[:12, 3:-1:-1, :6]
    file.createVariable("T", "f8", ("time", "y", "x"))[:] = 100 * steps + 10 * y + x + ${offset}
    file.createVariable("r", "f4", ("n",) * 3)[:] = np.sqrt(((np.indices((24,) * 3) - 11.5) ** 2).sum(0))
    file.createVariable("spike", "f4", ("long",))[:] = 9 * (np.arange(100000) == 54321)
`;

/** The red, green and blue at shares of a plot's area. */
function colourAt(panel, shares) {
  return panel.locator(".u-over").evaluate((area, [across, down]) => {
    const context = area.parentElement.querySelector("canvas").getContext("2d");
    const [x, y] = [
      area.offsetLeft + across * area.offsetWidth,
      area.offsetTop + down * area.offsetHeight,
    ];
    return [...context.getImageData(x, y, 1, 1).data.slice(0, 3)];
  }, shares);
}

/** The same of an image by weir plot, in one list, at shares of the way across its frame. */
function coloursOfPng(page, bytes, shares) {
  return page.evaluate(
    async ([bytes, shares]) => {
      const image = await createImageBitmap(new Blob([Uint8Array.from(bytes)]));
      const context = new OffscreenCanvas(image.width, 1).getContext("2d");
      context.drawImage(image, 0, -200);
      const { data } = context.getImageData(0, 0, image.width, 1);
      const row = new Uint32Array(data.buffer);
      const frame = 0xff80726b;
      const left = row.indexOf(frame);
      const width = row.indexOf(frame, left + 10) - left;
      const places = shares.map((share) => 4 * Math.round(left + share * width));
      return places.flatMap((at) => [...data.slice(at, at + 3)]);
    },
    [[...bytes], shares],
  );
}

suite("plots", {
  async "weir plot has the page's colour maps"(site) {
    const cells = 12;
    site.python(`
with netCDF4.Dataset("a.nc", "w") as file:
    file.createDimension("y", 2), file.createDimension("x", ${cells})
    file.createVariable("T", "f8", ("y", "x"))[:] = np.arange(${cells}) - 3`);
    const page = await site.open(viewOf({ panels: [{ kind: "field", data: "a.nc", var: "T" }] }));
    const panel = region(page, "T, field");
    await button(panel, "Plot settings").click();
    const buttons = panel.getByRole("group", { name: "Colour map" }).getByRole("button");
    await buttons.first().waitFor();
    const maps = await buttons.allInnerTexts();
    const plot = (map) => site.run("weir", "plot", "a.nc", "T", "--colormap", map, "-o", "T.png");
    assert.throws(
      () => plot("none"),
      ({ stderr }) => stderr.includes(maps.join("|")),
    );

    const shares = Array.from({ length: cells }, (_, cell) => (cell + 0.5) / cells);
    for (const map of maps) {
      plot(map);
      const drawn = await coloursOfPng(page, fs.readFileSync(site.path("T.png")), shares);
      await button(panel, map).click();
      await until(async () => {
        const shown = await Promise.all(shares.map((share) => colourAt(panel, [share, 0.3])));
        // The page has 256 levels, and weir plot goes straight between 33.
        return shown.flat().every((level, index) => Math.abs(level - drawn[index]) <= 6);
      });
    }
  },

  async "a field's pixels lie where its coordinates say, and runs can be subtracted"(site) {
    site.python(MADE("a.nc", 0) + MADE("b.nc", 0.5));
    const page = await site.open(
      viewOf({ step: 2, panels: [{ kind: "field", data: "a.nc", var: "T" }] }),
    );
    const panel = region(page, "T, field");
    assert.deepEqual(await readAt(panel, [0.95, 0.05]), { T: "235", x: "5", y: "3" });
    assert.deepEqual(await colourAt(panel, [0.95, 0.05]), [0xfd, 0xe7, 0x25], "viridis's last");
    assert.deepEqual(await colourAt(panel, [0.05, 0.95]), [0x44, 0x01, 0x54], "and its first");

    await button(panel, "Plot settings").click();
    await button(panel, "gray").click();
    await field(panel, "Upside down").check();
    await until(async () => `${await colourAt(panel, [0.95, 0.95])}` === "255,255,255");
    await button(panel, "Fit all steps").click();
    await until(async () => (await field(panel, "To").inputValue()) === "1135");
    await page.keyboard.press("Escape");

    await calculate(page, '"b.nc":T - T');
    const difference = await readAt(region(page, '"b.nc":T - T, field'), [0.5, 0.5]);
    assert.equal(Object.values(difference)[0], "0.5");

    site.run("weir", "cp", "b.nc", "short.weir", "--var", "T", "--steps", "0:2");
    await calculate(page, "short.weir:T - T");
    await shows(region(page, "short.weir:T - T, field"), "step 1");
  },

  async "an ocean is sliced, masked on land, binned, and downloaded as NetCDF"(site) {
    site.copyFerret("levitus_climatology.cdf", "ocean.cdf");
    const page = await site.open(
      viewOf({ panels: [{ kind: "field", data: "ocean.cdf", var: "TEMP" }] }),
    );
    const panel = region(page, "TEMP, field");
    assert.equal((await readAt(panel, [0.2, 0.25])).TEMP, "masked");
    await panel.getByRole("slider").fill("3");
    await shows(panel, "30 [3]");
    await choice(panel, "Plotted dimensions").selectOption("0,2");
    await shows(panel, "0.5 [90]");
    await panel.locator(".plot[aria-busy=false]").waitFor();
    const point = await readAt(panel, [0.5, 0.02]);
    assert.equal(point.ZAXLEVITR, "0", "depth points down");

    await fromMenu(panel, "Download data");
    await choice(page, "Format").selectOption("netcdf");
    const section = await saved(page, () => confirm(page, "Download"));
    await choice(panel, "Kind of plot").selectOption("histogram");
    const bin = await readAt(region(page, "TEMP, histogram"), [20.5 / 64, 0.5]);

    const [temperature, count] = site.python(`
whole = netCDF4.Dataset("ocean.cdf")["TEMP"][:].astype("f8")
part = netCDF4.Dataset(${JSON.stringify(section)})["TEMP"][:]
np.testing.assert_array_equal(np.ma.filled(part, np.nan).squeeze(), whole[:, 90].filled(np.nan))
print(json.dumps([whole[0, 90, int(${point.XAXLEVITR} - 20)], int(np.histogram(whole.compressed(), 64)[0][20])]))`);
    assertClose(point.TEMP, temperature);
    assert.equal(Number(bin.count), count);
  },

  async "zooming into a long line finds its one spike"(site) {
    site.python(MADE("a.nc", 0));
    const page = await site.open(
      viewOf({ panels: [{ kind: "line", data: "a.nc", var: "spike" }] }),
    );
    const panel = region(page, "spike, line");
    await shows(panel, "mean and range");
    await dragOver(panel, [0.54, 0.5], [0.547, 0.5]);
    const [from, to] = [await readAt(panel, [0.001, 0.5]), await readAt(panel, [0.999, 0.5])].map(
      ({ long }) => +long,
    );
    assert.ok(from < 54321 && to > 54321 && to - from < 1000, `${from} to ${to}`);
    await fromMenu(panel, "Download data");
    const rows = fs.readFileSync(await saved(page, () => confirm(page, "Download")), "utf8");
    assert.deepEqual(rows.match(/\d+,9\b/g), ["54321,9"]);
    await panel.getByRole("img").press("0");
    await shows(panel, "mean and range");
  },

  async "a field that is rarely written, has a narrow range or is empty is shown as it is"(site) {
    site.run(
      "sh",
      "-c",
      `${PRELOAD} PYTHONPATH="$0/lib/python3/dist-packages" exec "$1" -c "$2"`,
      BUILD,
      PYTHON,
      `import numpy as np, weir
with weir.Writer("a.weir") as out:
    for step in range(4):
        out.write("empty", np.zeros((2, 0)))
        if step == 1:
            out.write("rare", 1e9 + np.arange(6).reshape(2, 3) / 100)
        out.commit()`,
    );
    const page = await site.open(viewOf({ datasets: ["a.weir"] }));
    await button(page, "Plot rare").click();
    const panel = region(page, "rare, field");
    await shows(panel, "step 1");
    assert.equal((await readAt(panel, [0.95, 0.05])).rare, "1.00000000005e9");
    await button(page, "Plot empty").click();
    await shows(page, "No elements");
  },

  async "an isosurface is drawn, and follows its level"(site) {
    site.python(MADE("a.nc", 0));
    const page = await site.open(
      viewOf({ panels: [{ kind: "volume", data: "a.nc", var: "r", level: 10 }] }),
    );
    const covered = () =>
      page.locator(".stage canvas").evaluate((canvas) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.filter((value, i) => i % 4 === 2 && value > data[i - 2] + 50).length;
      });
    await shows(page, /triangles at 10/);
    const large = await covered();
    await button(page, "Plot settings").click();
    await field(page.locator("[popover]"), "Level").fill("5");
    await page.keyboard.press("Enter");
    await shows(page, /triangles at 5/);
    const ratio = large / (await covered());
    assert.ok(
      ratio > 3.5 && ratio < 4.6,
      `a ball of twice the radius covers ${ratio} times as much`,
    );
  },

  async "plots play in step, obey the keys, and are saved as PNG and as a movie"(site) {
    site.python(MADE("a.nc", 0));
    const panels = ["field", "histogram"].map((kind) => ({ kind, data: "a.nc", var: "T" }));
    const page = await site.open(viewOf({ step: 0, panels }));
    const [first, second] = [region(page, "T, field"), region(page, "T, histogram")];
    await shows(second, "step 0");
    await page.keyboard.press("ArrowRight");
    await shows(first, "step 1");
    await page.keyboard.press("Home");
    await shows(first, "step 0");
    await shows(second, "step 0");

    const asked = [];
    page.on("request", (request) =>
      asked.push(/api\/(?:values|histogram).*step=(\d+)/.exec(request.url())?.[1]),
    );
    await choice(page, "Speed").selectOption("20");
    const movie = await saved(page, () => button(page, "Record a movie").click());
    assert.deepEqual(
      asked.filter(Boolean).map(Number),
      Array.from({ length: 22 }, (_, i) => 1 + (i >> 1)),
    );
    assert.equal(await stepOf(second), 11);
    const video = new Input({
      formats: ALL_FORMATS,
      source: new BufferSource(fs.readFileSync(movie)),
    });
    const track = await video.getPrimaryVideoTrack();
    assert.equal((await track.computePacketStats()).packetCount, 12);
    assert.ok(track.displayWidth > 1500);

    const png = fs.readFileSync(await saved(page, () => fromMenu(first, "Save as PNG")));
    assert.equal(png.toString("latin1", 1, 4), "PNG");
    assert.ok(png.readUInt32BE(16) > 1000);
  },

  async "a layout is saved, outlasts the server, and restores its plots"(site) {
    site.python(MADE("a.nc", 0));
    let page = await site.open(
      viewOf({ step: 4, panels: [{ kind: "line", data: "a.nc", var: "T", at: [0, 0] }] }),
    );
    await button(page, "Layouts").click();
    await field(page, "Layout name").fill("Top row");
    await button(page, "Save").click();
    await button(page, "Delete Top row").waitFor();
    await site.stopServer();
    await shows(page, "No connection");
    await page.close();

    await site.serve();
    page = await site.open("#/explore");
    await button(page, "Layouts").click();
    await page.getByRole("button", { name: /^Top row/ }).click();
    assert.deepEqual(await readAt(region(page, "T, line"), [0.99, 0.5]), { T: "435", x: "5" });
  },

  async "a shared layout that is replaced by a private one is no longer shared"(site) {
    site.python(MADE("a.nc", 0));
    const page = await site.open(viewOf({ panels: [{ kind: "line", data: "a.nc", var: "T" }] }));
    const save = async (verb, shared) => {
      await field(page, "Layout name").fill("Mine");
      await field(page, "For all who can see a.nc").setChecked(shared);
      const answer = page.waitForResponse((one) => one.request().method() !== "GET");
      await button(page, verb).click();
      const { run } = await (await answer).json();
      await until(async () => !(await field(page, "Layout name").inputValue()));
      return run;
    };
    await button(page, "Layouts").click();
    assert.equal(await save("Save", true), "a.nc");
    assert.equal(await save("Replace", false), undefined);
  },

  async "a layout of a later format is neither opened nor replaced"(site) {
    site.python(MADE("a.nc", 0));
    const stored = [
      { format: 1, name: "Inner", layout: { format: 2, panels: [] } },
      { format: 2, name: "Outer", layout: { format: 1, panels: [] } },
    ].map((item, i) => [`.weir-web/layouts/000000000000000${i}.json`, JSON.stringify(item)]);
    fs.mkdirSync(site.path(".weir-web/layouts"), { recursive: true, mode: 0o700 });
    for (const [name, text] of stored) site.write(name, text);
    const page = await site.open(viewOf({ panels: [{ kind: "line", data: "a.nc", var: "T" }] }));
    const refuses = async (act) => {
      await button(page, "Layouts").click();
      await shows(page, "0001.json' is of format 2, from a later version of Weir");
      await act();
      await shows(page, "This view is of format 2, from a later version of Weir.");
      await page.keyboard.press("Escape");
    };
    await refuses(() => page.getByRole("button", { name: /^Inner/ }).click());
    await refuses(async () => {
      await field(page, "Layout name").fill("Inner");
      await button(page, "Replace").click();
    });
    await region(page, "T, line").waitFor();
    for (const [name, text] of stored) assert.equal(site.read(name), text);
  },

  async "a logarithmic histogram is fitted to values of both signs"(site) {
    site.python(MADE("a.nc", -50));
    const page = await site.open(
      viewOf({ panels: [{ kind: "histogram", data: "a.nc", var: "T", log: true }] }),
    );
    await button(page, "Plot settings").click();
    await button(page, "Fit all steps").click();
    await until(() => field(page, "From").inputValue());
    assert.equal(await field(page, "From").inputValue(), "-50");
  },

  async "a view of format 1 opens"(site) {
    site.python(MADE("a.nc", 0));
    const view = JSON.parse(fs.readFileSync(new URL("view-1.json", import.meta.url)));
    const page = await site.open(viewOf(view));
    assert.deepEqual(await readAt(region(page, "T * 2, field"), [0.01, 0.01]), {
      "T * 2": "624",
      x: "2",
      y: "1",
    });
    await shows(region(page, "T, series"), "4 steps");
  },
});
