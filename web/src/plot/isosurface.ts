// Marching cubes, on three.js's table of cases.

import { triTable } from "three/addons/objects/MarchingCubes.js";
import type { Numbers } from "../api/types";

type Triple = [number, number, number];

// In the table's numbering, as x, y and z.
const CORNERS = ["000", "100", "110", "010", "001", "101", "111", "011"].map(
  (digits) => [...digits].map(Number) as Triple,
);
const EDGES = ["01", "12", "23", "30", "45", "56", "67", "74", "04", "15", "26", "37"].map(
  (digits) => [...digits].map(Number) as [number, number],
);
const CASES = triTable as unknown as Int32Array;

/** The triangles where `values`, in C order, equal `level`. `places` has the position of each
 * sample along x, y and z. A cell with a masked corner has none. */
export function isosurface(
  values: Numbers,
  places: [number[], number[], number[]],
  level: number,
): { positions: number[]; indices: number[] } {
  const [nx, ny, nz] = places.map(({ length }) => length) as Triple;
  const offsets = CORNERS.map(([x, y, z]) => (z * ny + y) * nx + x);
  const positions: number[] = [];
  const indices: number[] = [];
  // Neighbouring cells share their vertices, so that the surface can be shaded smoothly.
  const vertices = new Map<number, number>();

  const vertexOn = (edge: number, cell: Triple, base: number) => {
    const [a, b] = EDGES[edge]!;
    const [from, to] = [base + offsets[a]!, base + offsets[b]!];
    const key = Math.min(from, to) * values.length + Math.max(from, to);
    if (!vertices.has(key)) {
      const t = (level - values[from]!) / (values[to]! - values[from]!);
      vertices.set(key, positions.length / 3);
      places.forEach((place, axis) => {
        const [start, end] = [a, b].map((corner) => place[cell[axis]! + CORNERS[corner]![axis]!]!);
        positions.push(start! + t * (end! - start!));
      });
    }
    return vertices.get(key)!;
  };

  for (let z = 0; z < nz - 1; z++) {
    for (let y = 0; y < ny - 1; y++) {
      for (let x = 0; x < nx - 1; x++) {
        const base = (z * ny + y) * nx + x;
        let pattern = 0;
        for (let corner = 0; corner < 8 && pattern >= 0; corner++) {
          const value = values[base + offsets[corner]!]!;
          if (!Number.isFinite(value)) pattern = -1;
          else if (value < level) pattern |= 1 << corner;
        }
        for (let i = 16 * pattern; pattern > 0 && CASES[i]! >= 0; i++)
          indices.push(vertexOn(CASES[i]!, [x, y, z], base));
      }
    }
  }
  return { positions, indices };
}
