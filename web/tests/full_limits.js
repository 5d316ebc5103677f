// What the page says of a list that was cut.

import assert from "node:assert/strict";
import { button, confirm, field, shows } from "./actions.js";
import { suite } from "./site.js";

suite("limits", {
  async "a run with more files than are listed says so"(site) {
    const script = "seq -f %g.txt 5001 | xargs touch";
    site.write(
      "w.cfg",
      `modules = ({ command = ["sh", "-c", "${script}"]; outputs = ["*.txt"]; });`,
    );
    site.run("weir", "run", "w.cfg");
    const page = await site.open("#/run?id=weir-runs/w.1");
    await shows(page, "It has more data, files or events than are listed.");
    await shows(page, "Files (5000)");
  },

  async "the picker says so of a folder that is too large, and of no other"(site) {
    site.run("sh", "-c", "mkdir big && cd big && seq 10001 | xargs touch && touch ../small.c");
    const page = await site.open("#/editor?new=1");
    await field(page, "File").fill("w.cfg");
    await confirm(page, "Create");
    await button(page, "ModMaker").click();
    const notice = page.getByText("The folder is too large to list in full.");
    await button(page, "small.c").waitFor();
    assert.equal(await notice.count(), 0);
    await button(page, "big").click();
    await notice.waitFor();
  },

  async "a simulated monitor with too many rows is asked for a group at a time"(site) {
    const page = await site.open();
    await page.route("**/api/monitor*", (route) => {
      const group = new URL(route.request().url()).searchParams.get("group") ?? "host";
      const metrics = [{ group, name: `a-${group}`, metric: "load", kind: "gauge", value: 1 }];
      const head = { available: true, level: "OK", time: 1, age: 0, collectors: 1, missing: 0 };
      return route.fulfill({ json: { ...head, metrics, truncated: group === "host" } });
    });
    await page.goto(`${site.origin}/#/monitor`);
    const notice = page.getByText("This group has more figures than are listed.");
    await page.getByRole("row", { name: /a-system/ }).waitFor();
    assert.equal(await notice.count(), 0);
    await button(page, "host").click();
    await page.getByRole("row", { name: /a-host/ }).waitFor();
    await notice.waitFor();
  },
});
