// The winds of ferret-datasets, held against what netCDF4 and NumPy make of the same file.

import assert from "node:assert/strict";
import fs from "node:fs";
import {
  alerts,
  assertClose,
  button,
  calculate,
  choice,
  confirm,
  dragOver,
  field,
  fromMenu,
  link,
  readAt,
  region,
  saved,
  shows,
  until,
} from "./actions.js";
import { suite } from "./site.js";

const WINDS = `
file = netCDF4.Dataset("winds.cdf")
u, v, x, y = (file[name][:].astype("f8") for name in ("UWND", "VWND", "FNOCX", "FNOCY"))
def at(field, longitude, latitude):
    return field[abs(y - latitude).argmin(), abs(x - longitude).argmin()]
`;

suite("exploring", {
  async "the winds are plotted, computed with, downloaded, noted on and linked to"(site) {
    site.copyFerret("monthly_navy_winds.cdf", "winds.cdf");
    const page = await site.open();
    await link(page, "winds.cdf").click();
    const zonal = region(page, "UWND, field");
    await shows(zonal, "step 131");

    await field(page, "Step").fill("7");
    await page.keyboard.press("Enter");
    await shows(zonal, "step 7 ");
    await shows(region(page, "VWND, field"), "step 7 ");
    const point = await readAt(zonal, [0.3, 0.2]);
    assert.match(point.UWND, / M\/S$/);
    assert.ok(point.FNOCY > 45 && point.FNOCX < 150, "north is up, and east to the right");
    const series = await readAt(region(page, "UWND, series"), [0.5, 0.5]);

    await button(page, "Calculator").click();
    await field(page, "Expression").fill("sqr(UWND)");
    await page.keyboard.press("Enter");
    await alerts(page, /column 1.*no function 'sqr'/);
    await button(page, "Cancel").click();
    await calculate(page, "sqrt(UWND^2+VWND^2)");
    const speed = region(page, "sqrt(UWND^2+VWND^2), field");
    await dragOver(speed, [0.25, 0.25], [0.5, 0.6]);
    const zoomed = await readAt(speed, [0.4, 0.4]);
    const [fast] = Object.values(zoomed);

    await fromMenu(speed, "Download data");
    await choice(page, "Format").selectOption("npy");
    const array = await saved(page, () => confirm(page, "Download"));
    const view = () => JSON.parse(new URLSearchParams(page.url().split("?")[1]).get("view"));
    await until(() => view()?.panels.at(-1).zoom);
    const [rows, columns] = view()
      .panels.at(-1)
      .zoom.map((range) => range.join(":"));
    assert.match(`${rows},${columns}`, /^(28|29):(55|56),3[56]:7[23]$/);

    const expected = site.python(`${WINDS}
speed = np.hypot(u[7], v[7])
np.testing.assert_allclose(np.load(${JSON.stringify(array)}), speed[${rows}, ${columns}], rtol=1e-12)
print(json.dumps([at(u[7], ${point.FNOCX}, ${point.FNOCY}), at(speed, ${zoomed.FNOCX}, ${zoomed.FNOCY}),
                  u[${series.step}].min(), u[${series.step}].mean(), u[${series.step}].max()]))`);
    [point.UWND, fast, series.min, series.mean, series.max].forEach((shown, i) =>
      assertClose(shown, expected[i]),
    );

    await fromMenu(zonal, "Add a note");
    await field(page, "Note").fill("The monsoon is early.");
    await button(page, "Add note").click();
    await button(page, "winds.cdf · UWND · step 7").waitFor();

    assert.doesNotMatch(page.url(), /token/);
    const again = await site.open(new URL(page.url()).hash);
    const restored = region(again, "sqrt(UWND^2+VWND^2), field");
    await shows(restored, "step 7 ");
    assert.deepEqual(await readAt(restored, [0.4, 0.4]), zoomed);
    await again.keyboard.press("n");
    await shows(again, "The monsoon is early.");
  },

  async "a damaged file, a path outside the folder and a cut link each show their cause"(site) {
    site.copyFerret("etopo120.cdf", "../outside.cdf");
    site.run("weir", "cp", "../outside.cdf", "relief.weir");
    const [data] = fs
      .readdirSync(site.path("relief.weir"))
      .filter((name) => name.startsWith("data"));
    const bytes = fs.readFileSync(site.path(`relief.weir/${data}`));
    bytes[bytes.length >> 1] ^= 1;
    site.write(`relief.weir/${data}`, bytes);

    const page = await site.open("#/explore?data=relief.weir");
    await alerts(region(page, "ROSE, field"), /checksum|damaged/);
    await page.goto(`${site.origin}/#/explore?data=../outside.cdf`);
    await alerts(page, /outside/);
    assert.equal(await button(page, "Plot ROSE").count(), 0);
    await page.goto(`${site.origin}/#/explore?view=%7B%22format`);
    await alerts(page, "cut short");
  },
});
