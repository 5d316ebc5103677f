// A folder of its own, served by the real `weir web` to real Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { after, describe, it } from "node:test";
import { chromium } from "playwright-core";

export const BUILD = path.resolve(process.env.WEIR_BUILD_DIR ?? "../build");
export const PYTHON = process.env.PYTHON ?? "/usr/bin/python3";
export const FERRET = "/usr/share/ferret-vis/data";
export const PATIENCE = Number(process.env.PAGE_PATIENCE ?? 60) * 1000;

/** For a shell, before a Python that loads Weir: a sanitizer's runtime must be loaded first. */
export const PRELOAD = /^WEIR_SANITIZE:.*address/m.test(fs.readFileSync(`${BUILD}/CMakeCache.txt`))
  ? `LSAN_OPTIONS=detect_leaks=0 \
    LD_PRELOAD="$(cc -print-file-name=libasan.so) $(cc -print-file-name=libstdc++.so)"`
  : "";

/** Skips the module for want of something, except in CI, where that is a failure. */
export function need(present, what) {
  if (present) return present;
  console.error(`needs ${what}`);
  process.exit(process.env.CI ? 1 : 77);
}

export function launchBrowser() {
  const places = process.env.PATH.split(":").flatMap((folder) =>
    ["chromium", "chromium-browser"].map((name) => path.join(folder, name)),
  );
  need(fs.existsSync(`${BUILD}/share/weir/web/index.html`), "the page's bundle");
  return chromium.launch({
    executablePath: need(places.find(fs.existsSync), "chromium"),
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--disable-quic",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

function environmentFor(folder) {
  const kept = Object.entries(process.env).filter(([name]) => !/^WEIR_(?!TREE_)/.test(name));
  return {
    ...Object.fromEntries(kept),
    PATH: `${BUILD}/bin:${process.env.PATH}`,
    WEIR_SITE_CONFIG: os.devNull,
    // Open MPI: stay on loopback and in this folder, and allow root and more ranks than cores.
    OMPI_MCA_pml: "ob1",
    OMPI_MCA_btl: "self,vader",
    OMPI_MCA_oob_tcp_if_include: "lo",
    OMPI_MCA_orte_tmpdir_base: path.dirname(folder),
    OMPI_MCA_rmaps_base_oversubscribe: "1",
    OMPI_MCA_hwloc_base_binding_policy: "none",
    OMPI_MCA_mpi_yield_when_idle: "1",
    OMPI_ALLOW_RUN_AS_ROOT: "1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1",
  };
}

export class Site {
  #browser;
  #contexts = [];
  #server;
  /** Errors of the page's scripts, breaches of its policy, and requests to other hosts. */
  faults = [];

  constructor(browser, folder) {
    this.#browser = browser;
    this.folder = folder;
    this.environment = environmentFor(this.folder);
  }

  path = (name) => path.join(this.folder, name);
  read = (name) => fs.readFileSync(this.path(name), "utf8");
  write = (name, content, mode) => fs.writeFileSync(this.path(name), content, { mode });

  run(program, ...words) {
    const options = { cwd: this.folder, env: this.environment, encoding: "utf8", stdio: "pipe" };
    return execFileSync(program, words, options);
  }

  /** Gives what the code prints, as JSON. */
  python(code) {
    const printed = this.run(PYTHON, "-c", `import json, netCDF4, numpy as np\n${code}`);
    return printed && JSON.parse(printed);
  }

  copyFerret(name, as) {
    fs.copyFileSync(
      need(fs.existsSync(FERRET), "ferret-datasets") && `${FERRET}/${name}`,
      this.path(as),
    );
  }

  async serve() {
    const options = { env: this.environment, stdio: ["ignore", "pipe", "inherit"] };
    this.#server = spawn(`${BUILD}/bin/weir`, ["web", this.folder, "--port", "0"], options);
    this.ended = once(this.#server, "exit");
    for await (const line of readline.createInterface(this.#server.stdout)) {
      this.address = line;
      this.origin = new URL(line).origin;
      return;
    }
    assert.fail("weir web printed no address");
  }

  /** In a browser that has not been there before. */
  async visit(address, options = {}) {
    const viewport = { width: 1366, height: 768 };
    const context = await this.#browser.newContext({ viewport, locale: "en-GB", ...options });
    this.#contexts.push(context);
    context.setDefaultTimeout(PATIENCE);
    const page = await context.newPage();
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on(
      "console",
      (line) => /Content Security Policy/.test(line.text()) && this.faults.push(line.text()),
    );
    page.on("request", (request) => {
      const url = new URL(request.url());
      if (url.protocol !== "data:" && url.origin !== this.origin) this.faults.push(url.href);
    });
    await page.goto(address);
    return page;
  }

  /** As the owner, starting the server if need be. */
  async open(hash = "", options = {}) {
    if (!this.#server) await this.serve();
    return this.visit(this.address + hash, options);
  }

  /** What the pages show, for finding out why a test failed. */
  async tell() {
    for (const page of this.#contexts.flatMap((context) => context.pages()))
      console.log(page.url(), JSON.stringify(await page.locator(":root").innerText()), this.faults);
  }

  async stopServer() {
    this.#server?.kill();
    const [status] = (await this.ended) ?? [0];
    assert.equal(status, 0, "the server's exit status");
  }

  async end() {
    for (const context of this.#contexts) await context.close();
    const workflows = fs.readdirSync(this.folder).filter((name) => name.endsWith(".cfg"));
    for (const workflow of fs.existsSync(this.path("weir-runs")) ? workflows : []) {
      try {
        this.run("weir", "run", workflow, "--stop");
      } catch {
        // It had ended.
      }
    }
    await this.stopServer();
  }
}

/** Runs each test, by its name, with a new Site. One browser serves them all. */
export function suite(title, tests) {
  describe(title, () => {
    let browser;
    after(() => browser?.close());
    for (const [name, body] of Object.entries(tests)) {
      it(name, async () => {
        browser ??= await launchBrowser();
        const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "weir-page-"));
        fs.mkdirSync(`${scratch}/results`);
        const site = new Site(browser, `${scratch}/results`);
        try {
          await body(site);
        } catch (error) {
          await site.tell();
          throw error;
        } finally {
          await site.end();
          fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
        }
        assert.deepEqual(site.faults, []);
      });
    }
  });
}
