// The editor's other ways, resuming, analyses, search and collaborators' notes.

import assert from "node:assert/strict";
import {
  alerts,
  button,
  choice,
  confirm,
  dialog,
  field,
  invite,
  link,
  region,
  runIs,
  setSetting,
  shows,
  until,
  viewOf,
} from "./actions.js";
import { FERRET, suite } from "./site.js";

const KEPT = `# A comment, and lines that end as on Windows.\r
cores = 2;\r
hooks = ( { on = ["end"]; command = ["true"]; } );   // which the board does not show\r
modules = (\r
  { name = "a"; command = ["true"]; retries = 0x2; sweep = { n = [1.0, 2.5]; }; },\r
  { name = "b"; command = ["true"]; }\r
);\r
workflow = { s = { one = { order = ("a"); }; two = { order = ("b"); depends = ("one"); }; }; };\r
`;

suite("tools", {
  async "editing changes only what was edited, and never another's changes"(site) {
    site.write("w.cfg", KEPT);
    const page = await site.open("#/editor?path=w.cfg");
    await button(region(page, "Group s.one"), "one").click();
    await setSetting(page, "Name", "start");
    await button(region(page, "Group s.two"), "b").click();
    await page.getByRole("textbox", { name: "Name" }).fill("c");
    await page.keyboard.press("Control+s");
    await shows(page, "Saved w.cfg");
    const renamed = KEPT.replace("one =", "start =")
      .replace('"one"', '"start"')
      .replaceAll('"b"', '"c"');
    assert.equal(site.read("w.cfg"), renamed);

    await button(page, "Text").click();
    await field(page, "The workflow's text").fill(
      renamed.replace("cores", "coers").replaceAll("\r", ""),
    );
    await shows(page.locator(".source li").nth(1), /coers.*nearest/);
    site.write("w.cfg", KEPT);
    await button(page, "Save").click();
    await alerts(page, "has changed since");
    assert.equal(site.read("w.cfg"), KEPT);
    await button(page, "Save as").click();
    await field(page, "File").fill("mine");
    await confirm(page, "Save");
    assert.equal(site.read("mine.cfg"), renamed.replace("cores", "coers"));
  },

  async "a failed run shows why, is found by search, and resumes"(site) {
    site.write(
      "w.cfg",
      `modules = ( { name = "once"; command = ["sh", "-c", "echo x >>trace"]; },
      { name = "needy"; command = ["cat", "input"]; depends = ["once"]; } );`,
    );
    site.write("other.cfg", 'modules = ( { command = ["true"]; } );');
    const page = await site.open();
    await shows(page, "No runs yet");
    site.run("weir", "run", "other.cfg");
    assert.throws(() => site.run("weir", "run", "w.cfg"));
    await link(page, "w.1").waitFor();
    await page.keyboard.press("/");
    await page.keyboard.type("FAILED");
    await link(page, "other.1").waitFor({ state: "detached" });
    await link(page, "w.1").click();
    await shows(page, "failed with status 1");
    await shows(page.getByRole("log"), "No such file");

    site.write("input", "");
    await button(page, "Resume").click();
    await confirm(page, "Resume");
    await runIs(page, "done");
    assert.equal(site.read("trace"), "x\n");
  },

  async "ModMaker turns a program into a module that runs"(site) {
    site.write(
      "greet.c",
      `#include <mpi.h>\n#include <stdio.h>
      int main(int argc, char **argv) { MPI_Init(&argc, &argv); printf("hello, %s\\n", argv[1]); return MPI_Finalize(); }`,
    );
    const page = await site.open("#/editor?new=1");
    await field(page, "File").fill("w.cfg");
    await confirm(page, "Create");
    await button(page, "ModMaker").click();
    await button(page, "greet.c").click();
    await confirm(page, "Make the module");
    await setSetting(page, "Arguments", "'wide world'");
    await button(page, "Launch").click();
    await confirm(page, "Launch");
    await shows(page.getByRole("log"), "hello, wide world");
    await runIs(page, "done");
  },

  async "a script gets a form, runs, and is repeated on another run"(site) {
    for (const [folder, source] of [
      ["first", "etopo120"],
      ["second", "etopo60"],
    ]) {
      site.run("mkdir", folder);
      site.write(
        `${folder}/w.cfg`,
        `modules = ( { command = ["weir", "cp", "${FERRET}/${source}.cdf", "relief.weir"]; outputs = ["relief.weir"]; } );`,
      );
      site.run("weir", "run", `${folder}/w.cfg`);
    }
    site.write("describe", '#!/bin/sh\n{ weir ls "$1" | grep "$2"; echo "$3"; } >"$4"\n', 0o755);
    const page = await site.open("#/analysis");
    await button(page, "Register a script").click();
    await field(page, "Script's name").fill("describe");
    await field(page, "Command").fill("./describe {data} {var} {word} {report}");
    for (const [index, name, type] of [
      [2, "var", "variable"],
      [3, "word", "text"],
    ]) {
      await button(page, "Input").click();
      await field(field(page, `Input ${index}`), "Name").fill(name);
      await field(field(page, `Input ${index}`), "Type").selectOption(type);
    }
    await field(field(page, "Output 1"), "Name").fill("report");
    await field(field(page, "Output 1"), "Type").selectOption("text");
    await field(page, "File").fill("report.txt");
    await confirm(page, "Save");

    await choice(page, "data").selectOption("first/relief.weir");
    await choice(page, "var").selectOption("ROSE");
    await field(page, "word").fill("$HOME 'x'");
    await button(page, "Run").click();
    await button(page, "report.txt").click();
    await shows(dialog(page), /ROSE.*90\D+180[^]*\$HOME 'x'/);
    await button(page, "Close").click();

    await button(page, "Repeat").click();
    await choice(page, "On the data of").selectOption("second/weir-runs/w.1");
    await confirm(page, "Run");
    await until(async () => (await button(page, "report.txt").count()) === 2);
    await button(page, "report.txt").first().click();
    await shows(dialog(page), /ROSE.*180\D+360/);
  },

  async "a mistyped default of a boolean is refused"(site) {
    const page = await site.open("#/analysis");
    await button(page, "Register a script").click();
    await field(page, "Script's name").fill("flag");
    await field(page, "Command").fill("echo {data}");
    await field(field(page, "Input 1"), "Type").selectOption("boolean");
    await field(page, "Default").fill("ture");
    await button(page, "Save").click();
    await shows(page, "The default of data is not true or false.");
  },

  async "a script takes a range, and each of its images is shown"(site) {
    site.run("weir", "plot", `${FERRET}/etopo120.cdf`, "ROSE", "-o", "one.png");
    site.write(
      "frames",
      '#!/bin/sh\nfor n in ${1%:*} ${1#*:}; do cp one.png "$2$n.png"; done\n',
      0o755,
    );
    const page = await site.open("#/analysis");
    await button(page, "Register a script").click();
    await field(page, "Script's name").fill("frames");
    await field(page, "Command").fill("./frames {span} {plot}");
    await field(field(page, "Input 1"), "Name").fill("span");
    await field(field(page, "Input 1"), "Type").selectOption("range");
    await field(field(page, "Output 1"), "Type").selectOption("images");
    await field(page, "File").fill("f-*.png");
    await confirm(page, "Save");

    await page.getByLabel(/^span/).fill("3:7");
    await button(page, "Run").click();
    await shows(page.locator(".result"), /f-3\.png[^]*f-7\.png/);
  },

  async "a data set that is refused does not stop the others' live updates"(site) {
    site.copyFerret("etopo120.cdf", "relief.cdf");
    const page = await site.open(viewOf({ datasets: ["../outside.cdf", "later.weir"] }));
    await alerts(region(page, "../outside.cdf"), "outside");
    await alerts(region(page, "later.weir"), "later.weir");
    site.run("weir", "cp", "relief.cdf", "later.weir");
    await button(page, "Plot ROSE").waitFor();
  },

  async "a collaborator's note reaches the owner, who can delete it"(site) {
    site.copyFerret("etopo120.cdf", "relief.cdf");
    const owner = await site.open();
    const guest = await site.visit(await invite(owner, "Guest", "Read and note", "relief.cdf"));
    for (const page of [owner, guest]) {
      await link(page, "Runs").click();
      await link(page, "relief.cdf").click();
      await shows(region(page, "ROSE, field"), "step 0");
      await page.keyboard.press("n");
    }
    await field(guest, "Note").fill("Too coarse");
    await guest.keyboard.press("Control+Enter");
    await shows(owner.locator(".note"), "Guest");
    await button(guest, "Edit the note").click();
    await field(guest.locator(".note"), "Note").fill("Fine after all");
    await button(owner, "Edit the note").click();
    await field(owner.locator(".note"), "Note").fill("Not so sure");
    await button(guest, "Save").click();
    await shows(owner, "Someone has changed this note");
    await shows(owner, "Fine after all");
    await button(owner, "Replace it").click();
    await shows(guest, "Not so sure");
    await button(owner, "Delete the note").click();
    await confirm(owner, "Delete");
    await shows(guest, "No notes yet");
  },
});
