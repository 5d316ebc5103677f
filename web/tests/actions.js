// What a user does on the page.

import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { PATIENCE } from "./site.js";

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const link = (scope, name) => scope.getByRole("link", { name, exact: true });
export const field = (scope, name) => scope.getByLabel(name, { exact: true });
export const choice = (scope, name) => scope.getByRole("combobox", { name });
export const region = (scope, name) => scope.getByRole("region", { name, exact: true });
export const dialog = (page) => page.getByRole("dialog").last();
export const shows = (scope, text) => scope.getByText(text).first().waitFor();
export const alerts = (scope, hasText) =>
  scope.getByRole("alert").filter({ hasText }).first().waitFor();
export const runIs = (page, hasText) => page.locator("h1 .badge", { hasText }).waitFor();

export const viewOf = (view) =>
  `#/explore?view=${encodeURIComponent(JSON.stringify({ format: 1, ...view }))}`;

export async function until(condition) {
  for (const deadline = Date.now() + PATIENCE; !(await condition()); await pause(20))
    assert.ok(Date.now() < deadline, `never: ${condition}`);
}

/** Presses a dialog's button, and waits for the dialog to close. */
export async function confirm(page, name) {
  const element = await dialog(page).elementHandle();
  await button(dialog(page), name).click();
  await element.waitForElementState("hidden");
}

export async function fromMenu(panel, name) {
  await button(panel, "More").click();
  await button(panel, name).click();
}

/** Gives the path of the file that `action` has the browser save. */
export async function saved(page, action) {
  const [download] = await Promise.all([page.waitForEvent("download"), action()]);
  return download.path();
}

export async function stepOf(panel) {
  return Number(/step (\d+)/.exec(await panel.locator(".caption").innerText())[1]);
}

/** The point at these shares of a plot's width and height, from its top left. */
async function pointIn(panel, [across, down]) {
  const area = panel.locator(".u-over");
  await area.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await area.boundingBox();
  return [x + across * width, y + down * height];
}

/** What the plot says beside the cursor, by name. */
export async function readAt(panel, shares) {
  await panel.page().mouse.move(...(await pointIn(panel, shares)));
  await panel.locator(".readout").waitFor();
  const texts = await panel.locator(".readout > *").allTextContents();
  return Object.fromEntries(
    texts.flatMap((name, i) => (i % 2 ? [] : [[name, texts[i + 1].trim()]])),
  );
}

export async function dragOver(panel, from, to) {
  const { mouse } = panel.page();
  await mouse.move(...(await pointIn(panel, from)));
  await mouse.down();
  await mouse.move(...(await pointIn(panel, to)), { steps: 3 });
  await mouse.up();
  await button(panel, "Zoom out").waitFor();
  await panel.locator(".plot[aria-busy=false]").waitFor();
}

export function assertClose(shown, expected) {
  const value = parseFloat(shown);
  assert.ok(Math.abs(value - expected) <= 1e-5 * Math.abs(expected), `${shown} is not ${expected}`);
}

export async function calculate(page, expression) {
  await button(page, "Calculator").click();
  await field(page, "Expression").fill(expression);
  await confirm(page, "Plot");
}

/** Types a setting of the workflow editor. */
export async function setSetting(page, name, text) {
  await page.getByRole("textbox", { name, exact: true }).fill(text);
  await page.keyboard.press("Tab");
}

export async function invite(page, name, access, shared) {
  await link(page, "Sharing").click();
  await button(page, "Add a collaborator").click();
  await field(page, "Name").fill(name);
  await choice(page, "Access").selectOption({ label: access });
  await field(page, shared).check();
  await confirm(page, "Make the link");
  const address = await field(page, "Link").inputValue();
  await button(page, "Close").click();
  return address;
}
