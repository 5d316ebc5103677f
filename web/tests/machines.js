// Run by tests/page/full_machines.py, which has a real sshd, Slurm and monitor up.

import assert from "node:assert/strict";
import { button, choice, confirm, field, link, readAt, region, runIs, shows } from "./actions.js";
import { BUILD, suite } from "./site.js";

async function addMachine(page) {
  await link(page, "Machines").click();
  await button(page, "Add a machine").click();
  await field(page, "Name").fill("Cluster");
  await field(page, "Host").fill("cluster");
  await field(page, "The ssh command").fill(process.env.SSH_COMMAND);
  await field(page, "The weir command there").fill(`${BUILD}/bin/weir`);
  await confirm(page, "Save");
}

suite("machines", {
  async "the queue lists Slurm's jobs and partitions"(site) {
    site.run("sbatch", "--job-name=<b>waits</b>", "--partition=closed", "--wrap=true");
    const page = await site.open("#/machines");
    await shows(page.getByRole("row", { name: "<b>waits</b>" }), "pending");
    await shows(page.locator(".tile", { hasText: "closed" }), "down");
    await field(page, "Search jobs").fill("nothing");
    await shows(page, "No job matches");
  },

  async "a workflow is launched by ssh"(site) {
    site.write("w.cfg", 'modules = ( { command = ["printenv", "SSH_CONNECTION"]; } );');
    const page = await site.open();
    await addMachine(page);
    await link(page, "Workflows").click();
    await link(page, "w.cfg").click();
    await button(page, "Launch").click();
    await choice(page, "Machine").selectOption({ label: "Cluster, by ssh" });
    await confirm(page, "Launch");
    await shows(page.getByRole("log"), /^127\.0\.0\.1 \d+/);
    await runIs(page, "done");
  },

  async "the monitor's alerts and figures are shown"(site) {
    const page = await site.open("#/monitor");
    await shows(page.getByRole("alert"), /CRITICAL.*memory/);
    await button(page, "host").click();
    await shows(page.getByRole("row", { name: /node1 +memory/ }), "75%");
    assert.equal((await readAt(region(page, "memory"), [0.99, 0.5])).node1, "75%");
  },
});
