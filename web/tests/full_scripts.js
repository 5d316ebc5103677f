// Scripts that are kept as source and shared, and notes on a movie.

import assert from "node:assert/strict";
import fs from "node:fs";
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
  saved,
  shows,
  until,
  viewOf,
} from "./actions.js";
import { suite } from "./site.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const SOURCE = `# ${MARKUP}\necho "first $1 $VIA" >"$2"\n`;

function post(page, route, body) {
  return page.evaluate(
    async ([url, text]) => (await fetch(url, { method: "POST", body: text })).json(),
    [`api/${route}`, JSON.stringify(body)],
  );
}

async function upload(page, name, content) {
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    button(page, "Upload").click(),
  ]);
  await chooser.setFiles({ name, mimeType: "text/plain", buffer: Buffer.from(content) });
}

async function readResult(page, count, text) {
  await until(async () => (await button(page, "out.txt").count()) === count);
  await button(page, "out.txt").first().click();
  await shows(dialog(page), text);
  await button(page, "Close").click();
}

/** Plays a movie's file, and tells of each frame whether anything dark is drawn below `top`. */
function inkedFrames(page, file, frames, top) {
  const look = async ([encoded, count, from]) => {
    const video = document.createElement("video");
    const next = (event) => new Promise((resolve) => (video[event] = resolve));
    const bytes = Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
    video.src = URL.createObjectURL(new Blob([bytes]));
    await next("onloadeddata");
    const [width, height] = [video.videoWidth, video.videoHeight];
    const context = new OffscreenCanvas(width, height).getContext("2d");
    const inked = [];
    for (let frame = 0; frame < count; frame++) {
      video.currentTime = ((frame + 0.5) * video.duration) / count;
      await next("onseeked");
      context.drawImage(video, 0, 0);
      inked.push(
        context
          .getImageData(0, from, width, height - from)
          .data.some((red, i) => i % 4 === 0 && red < 100),
      );
    }
    return { height, inked };
  };
  return page.evaluate(look, [fs.readFileSync(file, "base64"), frames, top]);
}

suite("scripts", {
  async "a source is uploaded, run on a machine, edited, and read by a collaborator"(site) {
    for (const name of ["a.cdf", "b.cdf"]) site.copyFerret("etopo120.cdf", name);
    // A simulated ssh, which runs its last word here. The API's tests use a real one.
    site.write("ssh", '#!/bin/sh\nfor word; do :; done\nVIA=far exec sh -c "$word"\n', 0o755);
    const owner = await site.open("#/analysis");
    await post(owner, "machines", { name: "far", host: "localhost", ssh: [site.path("ssh")] });
    await button(owner, "Register a script").click();
    await field(owner, "Script's name").fill("say");
    await upload(owner, "latin.sh", [0xe9]);
    await alerts(owner, "latin.sh is not UTF-8");
    await upload(owner, "long.sh", "#".repeat(256 * 1024 + 1));
    await alerts(owner, "larger than 256 KiB");
    await upload(owner, "say.sh", SOURCE.replaceAll("\n", "\r\n"));
    await field(owner, "Command").fill("sh {source} {data} {plot}");
    await field(field(owner, "Output 1"), "Type").selectOption("text");
    await field(owner, "File").fill("out.txt");
    await confirm(owner, "Save");

    await choice(owner, "data").selectOption("b.cdf");
    await button(owner, "Run").click();
    await readResult(owner, 1, /^first b.cdf\s*$/);
    assert.equal(site.read("analyses/say.1/say.sh"), SOURCE);
    await choice(owner, "data").selectOption("a.cdf");
    await choice(owner, "Machine").selectOption({ label: "far, by ssh" });
    await button(owner, "Run").click();
    await readResult(owner, 2, "first a.cdf far");

    const guest = await site.visit(await invite(owner, "Guest", "Read and note", "a.cdf"));
    await link(guest, "Analysis").click();
    await shows(guest, "No script is shared");

    await link(owner, "Analysis").click();
    await button(owner, "Edit say").click();
    assert.equal(await field(owner, "Source's text").inputValue(), SOURCE);
    const edited = SOURCE.replace("first", "second");
    await field(owner, "Source's text").fill(edited);
    await owner.getByLabel(/^Shared/).check();
    await confirm(owner, "Save");
    await readResult(guest, 1, "first a.cdf far");
    await button(owner, "Repeat").first().click();
    await confirm(owner, "Run");
    await readResult(guest, 2, "second a.cdf far");

    assert.equal(await guest.getByText("b.cdf").count(), 0);
    const owners = /^(Register|Edit|Delete|Run|Repeat)/;
    assert.equal(await guest.getByRole("button", { name: owners }).count(), 0);
    await button(guest, "Read the source").click();
    assert.equal(await dialog(guest).locator("pre").textContent(), edited);
    const copy = await saved(guest, () => button(guest, "Save").click());
    assert.equal(fs.readFileSync(copy, "utf8"), edited);
  },

  async "an edit keeps a range's bounds"(site) {
    const page = await site.open("#/analysis");
    const inputs = [{ name: "steps", type: "range", min: 1, max: 9 }];
    const { id } = await post(page, "scripts", { name: "cut", command: ["true"], inputs });
    await button(page, "Edit cut").click();
    await confirm(page, "Save");
    assert.deepEqual(JSON.parse(site.read(`.weir-web/scripts/${id}.json`)).inputs, inputs);
  },

  async "an edit gives back no access that was taken meanwhile"(site) {
    site.copyFerret("etopo120.cdf", "a.cdf");
    const page = await site.open("#/sharing");
    const { id } = await post(page, "collaborators", { name: "G", role: "note", runs: ["a.cdf"] });
    await button(page, "Edit G").click();
    await page.evaluate(
      (url) => fetch(url, { method: "PUT", body: '{"role": "read"}' }),
      `api/collaborators/${id}`,
    );
    await button(page, "Save").click();
    await alerts(page, "someone has changed it");
    assert.equal(JSON.parse(site.read(`.weir-web/collaborators/${id}.json`)).role, "read");
  },

  async "a step's note is drawn below the plots of a movie, for three seconds"(site) {
    site.python(`
with netCDF4.Dataset("a.nc", "w") as file:
    file.createDimension("time", None), file.createDimension("x", 4)
    file.createVariable("T", "f8", ("time", "x"))[:] = np.arange(36).reshape(9, 4)`);
    site.copyFerret("etopo120.cdf", "other.cdf");
    const view = viewOf({ step: 0, panels: [{ kind: "line", data: "a.nc", var: "T" }] });
    const page = await site.open(view, { colorScheme: "light" });
    const record = async () => {
      await page.keyboard.press("Home");
      await shows(region(page, "T, line"), "step 0");
      return saved(page, () => button(page, "Record a movie").click());
    };
    await choice(page, "Speed").selectOption("20");
    await post(page, "notes", { data: "other.cdf", step: 0, text: "not in view" });
    await post(page, "notes", { data: "a.nc", text: "on no step" });
    const { height } = await inkedFrames(page, await record(), 0, 0);

    await post(page, "notes", { data: "a.nc", var: "T", step: 1, text: `Peak ${MARKUP}` });
    await button(page, "A note on step 1").waitFor();
    await choice(page, "Speed").selectOption("2");
    const { inked } = await inkedFrames(page, await record(), 9, height);
    assert.deepEqual(inked.map(Number), [0, 1, 1, 1, 1, 1, 1, 0, 0]);
  },
});
