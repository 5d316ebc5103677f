// The parts that need no browser, on seeded random input against naive models.

import { build } from "esbuild";
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

// The page is for browsers, which have this. Node has it only from 20 on.
Array.prototype.toSpliced ??= function (...change) {
  const copy = [...this];
  copy.splice(...change);
  return copy;
};

async function load(name) {
  const entryPoints = [fileURLToPath(new URL(`../src/${name}.ts`, import.meta.url))];
  const { outputFiles } = await build({ entryPoints, bundle: true, format: "esm", write: false });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}

let state = 1;
const below = (count) => (state = (state * 48271) % 2147483647) % count;
const oneOf = (items) => items[below(items.length)];

test("any argument list survives being shown on one line", async () => {
  const { joinWords, splitWords } = await load("ui/words");
  const some = (most, make) => Array.from({ length: below(most) }, make);
  for (let round = 0; round < 2000; round++) {
    const words = some(5, () => some(6, () => oneOf([..."a \t'\"$\\é"])).join(""));
    assert.deepEqual(splitWords(joinWords(words)), words);
  }
  assert.throws(() => splitWords("a 'b"), /not closed/);
});

test("a movie's notes are wrapped, the newest first, and cut after six lines", async () => {
  const { laySubtitles } = await load("plot/subtitles");
  const lay = (...texts) =>
    laySubtitles(
      texts.map((text, step) => ({ step, text })),
      1,
      (line) => line.length <= 12,
    );
  const { rows, linesAt } = lay("one two\nthree four", "abcdefghijklm");
  assert.deepEqual([rows, lay().rows], [4, 0]);
  assert.deepEqual(linesAt(1), ["abcdefghij", "klm", "one two", "three four"]);
  assert.deepEqual(linesAt(3), ["abcdefghij", "klm"]);
  assert.deepEqual(lay("word ".repeat(99)).linesAt(0).slice(4), ["word word", "word word …"]);
});

test("two lines of one name are refused, not merged", async () => {
  const { KEYS } = await load("editor/keys");
  const { read } = KEYS.program.find(({ name }) => name === "outputs").notation;
  assert.deepEqual(read("a = x\nb = y"), { a: "x", b: "y" });
  assert.throws(() => read("a = x\nb = y\na = z"), /Two lines are named a/);
});

test("an output of images has only the files of its own pattern", async () => {
  const { filesLike } = await load("runs/sequences");
  const files = ["a/1.png", "a/1.svg", "a/table.txt", "b/2.png"].map((path) => ({ path }));
  assert.deepEqual(filesLike({ files }, "a/*.png"), [{ path: "a/1.png" }]);
});

test("dependencies stay with their groups through moves, renames and removals", async () => {
  const changes = await load("editor/changes");
  const { dependenciesOf, isGroup, setsAndGroups, setsOf } = await load("editor/structure");
  let checked = 0;
  for (let round = 0; round < 100; round++) {
    const file = {};
    const model = new Set();
    // A group is known by its one module.
    const groups = () => setsAndGroups(file).filter(isGroup);
    const idOf = (group) => group.settings.order[0];
    for (let turn = 0; turn < 30; turn++) {
      const [a, b, set] = [oneOf(groups()), oneOf(groups()), oneOf([...setsOf(file), {}]).path];
      const action = a ? below(8) : 0;
      if (action < 2) changes.placeModule(file, `m${turn}`, set);
      else if (action === 2) changes.moveGroup(file, a.path, set);
      else if (action === 3) changes.removePart(file, a.path);
      else if (action === 4) {
        const name = oneOf(["x", "y", "group1"]);
        if (!(name in a.set.settings)) changes.renamePart(file, a.path, name);
      } else if (a.path !== b.path) {
        changes.setDependency(file, a.path, b.path, action < 7);
        model[action < 7 ? "add" : "delete"](`${idOf(a)} ${idOf(b)}`);
      }
      const alive = groups().map(idOf);
      const expected = [...model].filter((pair) =>
        pair.split(" ").every((id) => alive.includes(id)),
      );
      const found = groups().flatMap((group) =>
        dependenciesOf(setsAndGroups(file), group).map((cause) => `${idOf(group)} ${idOf(cause)}`),
      );
      assert.deepEqual(found.sort(), expected.sort());
      assert.equal(groups().flatMap(({ settings }) => settings.depends ?? []).length, found.length);
      checked += found.length;
    }
  }
  assert.ok(checked > 1000);
});

test("the isosurface of a ball is closed, lies on it, and leaves out masked cells", async () => {
  const { isosurface } = await load("plot/isosurface");
  const places = [11, 14, 17].map((count) =>
    Array.from({ length: count }, (_, i) => (2 * i) / (count - 1) - 1),
  );
  const values = Float64Array.from(
    places[2].flatMap((z) => places[1].flatMap((y) => places[0].map((x) => Math.hypot(x, y, z)))),
  );
  const { positions, indices } = isosurface(values, places, 0.77);
  for (let i = 0; i < positions.length; i += 3)
    assert.ok(Math.abs(Math.hypot(...positions.slice(i, i + 3)) - 0.77) < 0.01);
  assert.equal(positions.length / 3 - indices.length / 6, 2, "Euler's number of a sphere");

  values.fill(NaN, 0, values.length / 2);
  const half = isosurface(values, places, 0.77).positions;
  assert.ok(half.length && half.every((at, i) => Number.isFinite(at) && (i % 3 !== 2 || at >= 0)));
});

test("an axis's numbers neither touch nor are cut, however long they are", async () => {
  // The theme is chosen when it is loaded.
  globalThis.matchMedia = () => new EventTarget();
  globalThis.localStorage = { getItem: () => null };
  globalThis.document = { documentElement: { dataset: {} } };
  const { GUTTER, layOut } = await load("plot/scene");
  for (let round = 0; round < 500; round++) {
    const from = 10 ** below(10);
    const x = { range: [from, from + (1 + below(99)) / 10 ** below(3)] };
    const size = { width: 250 + below(900), height: 200 };
    const layout = layOut({ x, y: { range: [0, 1] } }, size);
    const last = layout.xTicks.at(-1);
    assert.ok(layout.x(last.at) + (last.text.length * GUTTER.letter) / 2 <= size.width);
    layout.xTicks.slice(1).forEach(({ at, text }, i) => {
      const before = layout.xTicks[i];
      const needed = ((text.length + before.text.length) / 2) * GUTTER.letter;
      assert.ok(layout.x(at) - layout.x(before.at) > needed, `${before.text} and ${text}`);
    });
  }
});

test("remembering a view does not overwrite an address whose event has yet to come", async () => {
  const location = { hash: "#/explore" };
  let announce;
  Object.assign(globalThis, {
    location,
    history: { replaceState: (state, title, hash) => (location.hash = hash) },
    addEventListener: (name, listener) => (announce = listener),
  });
  const { remember, route } = await load("shell/route");
  for (const view of "ab") {
    remember("explore", { view });
    assert.equal(location.hash, `#/explore?view=${view}`);
  }
  location.hash = "#/explore?data=new";
  remember("explore", { view: "old" });
  announce();
  assert.equal(route.value.parameters.get("data"), "new");
  remember("explore", { view: "c" });
  assert.equal(location.hash, "#/explore?view=c");
});
