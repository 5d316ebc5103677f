// Users' text stays text, and what is not allowed is refused.

import assert from "node:assert/strict";
import fs from "node:fs";
import {
  alerts,
  button,
  confirm,
  field,
  fromMenu,
  invite,
  link,
  region,
  saved,
  shows,
} from "./actions.js";
import { suite } from "./site.js";

const MARKUP = `=1+1 <b id="bold">"a" & 'b'<b>`;

suite("safety", {
  async "markup, quotes and a leading = stay text in the page, in SVG and in CSV"(site) {
    const name = `${MARKUP}.nc`;
    // NetCDF writes no name that starts with =, so it is changed in the bytes.
    site.python(`
text = ${JSON.stringify(MARKUP)}
with netCDF4.Dataset(text + ".nc", "w", format="NETCDF3_CLASSIC") as file:
    file.createDimension("x", 3)
    variable = file.createVariable("Q" + text[1:], "f8", ("x",))
    variable.units = variable.long_name = text
    variable[:] = [1, 2, 4]
content = open(text + ".nc", "rb").read()
open(text + ".nc", "wb").write(content.replace(b"Q1+1", b"=1+1"))`);
    const page = await site.open();
    await link(page, name).click();
    const panel = region(page, `${MARKUP}, line`);
    await shows(panel, "step 0");
    assert.equal(await panel.getByRole("heading").textContent(), MARKUP);

    await fromMenu(panel, "Add a note");
    await field(page, "Note").fill(MARKUP);
    await button(page, "Add note").click();
    assert.equal(await page.locator(".note p").textContent(), MARKUP);
    assert.equal(await page.locator("#bold").count(), 0);

    const svg = await saved(page, () => fromMenu(panel, "Save as SVG"));
    await fromMenu(panel, "Download data");
    const csv = await saved(page, () => confirm(page, "Download"));
    const { texts, tags, rows } = site.python(`
import csv, xml.etree.ElementTree as tree
elements = list(tree.parse(${JSON.stringify(svg)}).iter())
print(json.dumps({"texts": [one.text for one in elements], "tags": [one.tag.split("}")[1] for one in elements],
                  "rows": list(csv.reader(open(${JSON.stringify(csv)}, newline="")))}))`);
    assert.equal(texts.filter((text) => text === MARKUP).length, 2, "the title and the units");
    assert.ok(tags.includes("polyline") && !tags.includes("b"));
    assert.ok(rows[0].at(-1).startsWith(`'${MARKUP}`), rows[0].at(-1));
    assert.deepEqual(
      rows.slice(1).map((row) => Number(row.at(-1))),
      [1, 2, 4],
    );
  },

  async "a missing token, a read-only collaborator's launch and a revoked link are refused"(site) {
    site.write("job.cfg", 'modules = ( { name = "say"; command = ["echo", "<i>hello</i>"]; } );\n');
    site.copyFerret("etopo120.cdf", "private.cdf");
    site.run("weir", "run", "job.cfg");
    const owner = await site.open();
    const address = await invite(owner, MARKUP, "Read-only", "weir-runs/job.1");

    const guest = await site.visit("about:blank");
    assert.equal((await guest.goto(site.origin)).status(), 401);
    await shows(guest, /token/);

    await guest.goto(address);
    await link(guest, "job.1").waitFor();
    assert.deepEqual(await guest.locator("nav a").allTextContents(), [
      "Runs",
      "Explore",
      "Analysis",
    ]);
    assert.equal(await guest.getByText("private.cdf").count(), 0);
    await shows(guest, `${MARKUP} · read-only`);
    await link(guest, "job.1").click();
    await shows(guest.getByRole("log"), "<i>hello</i>");
    const launch = () => {
      const headers = { "Content-Type": "application/json" };
      return fetch("api/launch", { method: "POST", headers, body: '{"path": "job.cfg"}' }).then(
        ({ status }) => status,
      );
    };
    assert.equal(await guest.evaluate(launch), 403);
    await guest.goto(`${site.origin}/#/editor?path=job.cfg`);
    await shows(guest, "Only the owner");
    assert.deepEqual(
      fs.readdirSync(site.path("weir-runs")).filter((one) => /^job\.\d/.test(one)),
      ["job.1"],
    );

    await button(owner, `Revoke ${MARKUP}`).click();
    await confirm(owner, "Revoke");
    await guest.goto(`${site.origin}/#/runs`);
    await alerts(guest, /token/);
  },
});
