// Bundles src/ into dist/, with the licence of every package that went in.

import { build } from "esbuild";
import fs from "node:fs";

fs.rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ["src/main.tsx", "src/index.html", "src/icon.svg"],
  outdir: "dist",
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  target: "es2022",
  loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
});

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/[^:]*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
// dagre comes with its graph library already inside.
folders.push("node_modules/@dagrejs/graphlib");

const licences = [...new Set(folders)].sort().map((folder) => {
  const { name, version } = JSON.parse(fs.readFileSync(`${folder}/package.json`, "utf8"));
  const file = fs.readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  if (!file) throw new Error(`${name} has no licence file`);
  const heading = `==== ${name} ${version}, whose source is the npm package of that name ====`;
  return `${heading}\n\n${fs.readFileSync(`${folder}/${file}`, "utf8")}`;
});
fs.writeFileSync("dist/licences.txt", licences.join("\n\n"));
