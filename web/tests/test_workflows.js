// Watching workflows and building them.

import assert from "node:assert/strict";
import fs from "node:fs";
import {
  button,
  confirm,
  field,
  fromMenu,
  link,
  region,
  runIs,
  saved,
  setSetting,
  shows,
  stepOf,
  until,
} from "./actions.js";
import { BUILD, need, PRELOAD, suite } from "./site.js";

const EXAMPLE = `${BUILD}/examples/workflow`;

suite("workflows", {
  async "the heat workflow is watched live, stopped, and traced"(site) {
    need(fs.existsSync(`${EXAMPLE}/heat`), "gfortran and MPI");
    fs.symlinkSync(`${EXAMPLE}/heat`, site.path("heat"));
    site.write("analysis.py", `#!/bin/sh\n${PRELOAD} exec "${EXAMPLE}/analysis.py"\n`, 0o755);
    const example = fs.readFileSync(`${EXAMPLE}/heat.cfg`, "utf8");
    site.write("heat.cfg", example.replace('"20"', '"2000"')); // so that it outlasts the test
    assert.notEqual(site.read("heat.cfg"), example);

    const page = await site.open("#/editor?path=heat.cfg");
    await button(page, "Launch").click();
    await confirm(page, "Launch");
    await runIs(page, "running");
    await page.getByRole("button", { name: /^analysis running/ }).click();
    const lines = async () => (await page.getByRole("log").innerText()).match(/peak/g)?.length ?? 0;
    await shows(page.getByRole("log"), "step 0: peak");
    const seen = await lines();
    await until(async () => (await lines()) > seen);
    const log = await saved(page, () => link(page, "Save log").click());
    assert.match(fs.readFileSync(log, "utf8"), /step 0: peak/);

    await page.getByRole("button", { name: /^plot \w+ [1-9]/ }).waitFor();
    await link(page, "Explore the data").click();
    await button(region(page, "stream:live"), "Plot T").click();
    const [fields, images] = [region(page, "T, field"), region(page, "T-#.png, images")];
    for (const plot of [fields.nth(0), fields.nth(1), images]) {
      const first = await stepOf(plot);
      await until(async () => (await stepOf(plot)) > first);
    }

    await fromMenu(images, "Lineage");
    await page.getByRole("dialog").getByRole("button", { name: /^heat/ }).first().click();
    await link(page, "Its run and log").click();
    await button(page, "Stop").click();
    await confirm(page, "Stop the run");
    await runIs(page, "stopped");
  },

  async "a workflow is built by dragging, and runs in the order that was drawn"(site) {
    const page = await site.open();
    await link(page, "New workflow").click();
    await field(page, "File").fill("made");
    await confirm(page, "Create");
    for (const name of ["last", "first", "second"]) {
      await button(page, "Module").click();
      await setSetting(page, "Name", name);
      await setSetting(
        page,
        "Command",
        name === "last" ? "./absent" : `sh -c 'echo "${name} $0" >>trace' "a $b"`,
      );
    }
    const module = (name) =>
      field(page, "Modules")
        .getByRole("listitem")
        .filter({ hasText: new RegExp(`^${name}`) });
    await shows(module("last").locator(".error"), "absent");
    await module("last").click();
    await setSetting(page, "Command", "sh -c 'echo last >>trace'");

    const group = (name) => region(page, `Group set1.${name}`);
    await module("last").dragTo(field(page, "Sets and groups"));
    await module("second").dragTo(page.getByText("New group", { exact: true }));
    await module("first").dragTo(group("group2").getByRole("listitem"));
    await group("group2").locator(".handle").dragTo(group("group1"));
    await shows(page, "No problems");

    await group("group1").locator(".handle").dragTo(group("group2"));
    await shows(page, "a cycle");
    assert.equal(await page.locator(".arrow.invalid").count(), 2);
    await button(page, "Undo").click();

    await button(page, "Launch").click();
    await confirm(page, "Launch");
    await runIs(page, "done");
    assert.equal(site.read("trace"), "first a $b\nsecond a $b\nlast\n");
    assert.match(site.read("made.cfg"), /depends = [[(] ?"group2"/);
  },
});
