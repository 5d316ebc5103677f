// A surface in its box, which the user turns and zooms.

import * as three from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import type { Size } from "../ui/size";
import { themed } from "../ui/theme";
import { canvasPen, makeCanvas } from "./pen";

export interface Surface {
  positions: number[];
  indices: number[];
  /** The box's sides, which lie around the origin, and their names. */
  sides: number[];
  names: string[];
  colour: string;
}

export class Stage {
  /** The scene with its labels. Unlike WebGL's own canvas, it can be read at any time. */
  readonly canvas: HTMLCanvasElement;
  private readonly context = makeCanvas(1, 1);
  private readonly renderer = new three.WebGLRenderer({ antialias: true, alpha: true });
  private readonly scene = new three.Scene();
  private readonly camera = new three.PerspectiveCamera(30, 1, 0.05, 50);
  private readonly controls: OrbitControls;
  private readonly mesh = new three.Mesh(
    new three.BufferGeometry(),
    new three.MeshPhongMaterial({ side: three.DoubleSide, shininess: 40, specular: 0x222222 }),
  );
  private readonly box = new three.LineSegments(
    new three.EdgesGeometry(new three.BoxGeometry()),
    new three.LineBasicMaterial(),
  );
  private names: string[] = [];
  private placed: boolean;

  /** `eye` is where the camera stands; `onMove` hears where the user has put it. */
  constructor(eye: number[] | undefined, onMove: (eye: number[]) => void) {
    this.canvas = this.context.canvas;
    const lamp = new three.DirectionalLight(0xffffff, 2);
    lamp.position.set(1, 2, 1);
    this.camera.add(lamp);
    this.camera.up.set(0, 0, 1);
    this.camera.position.fromArray(eye ?? [1.5, -2.5, 1.5]);
    this.placed = !!eye;
    this.scene.add(this.mesh, this.box, this.camera, new three.AmbientLight(0xffffff, 1));
    this.controls = new OrbitControls(this.camera);
    this.controls.enablePan = false;
    this.controls.addEventListener("change", () => this.draw());
    this.controls.addEventListener("end", () =>
      onMove(this.camera.position.toArray().map((value) => +value.toFixed(3))),
    );
  }

  attach(parent: HTMLElement): void {
    parent.append(this.canvas);
    this.controls.connect(this.canvas);
  }

  show({ positions, indices, sides, names, colour }: Surface, { width, height }: Size): void {
    this.mesh.geometry.dispose();
    this.mesh.geometry = new three.BufferGeometry()
      .setAttribute("position", new three.Float32BufferAttribute(positions, 3))
      .setIndex(indices);
    this.mesh.geometry.computeVertexNormals();
    this.mesh.material.color.set(colour);
    this.box.material.color.set(themed("strong-border"));
    this.box.scale.fromArray(sides);
    this.names = names;
    if (!this.placed) this.camera.position.setLength(2 * this.box.scale.length());
    this.placed = true;

    this.renderer.setDrawingBufferSize(width, height, devicePixelRatio);
    this.canvas.width = this.renderer.domElement.width;
    this.canvas.height = this.renderer.domElement.height;
    this.camera.aspect = width / height;
    this.camera.updateProjectionMatrix();
    this.draw();
  }

  private draw(): void {
    const { width, height } = this.canvas;
    this.renderer.render(this.scene, this.camera);
    this.context.clearRect(0, 0, width, height);
    this.context.drawImage(this.renderer.domElement, 0, 0);
    const edges = [
      [0, -0.62, -0.56],
      [0.62, 0, -0.56],
      [-0.58, -0.58, 0],
    ];
    const style = { colour: themed("muted"), size: 11 * devicePixelRatio };
    this.names.forEach((name, axis) => {
      const at = new three.Vector3(...edges[axis]!).multiply(this.box.scale).project(this.camera);
      const [x, y] = [((1 + at.x) * width) / 2, ((1 - at.y) * height) / 2];
      canvasPen(this.context).text(name, x, y, { ...style, align: at.x < 0 ? "end" : "start" });
    });
  }

  end(): void {
    this.controls.dispose();
    this.mesh.geometry.dispose();
    this.renderer.dispose();
    this.renderer.forceContextLoss();
    this.canvas.remove();
  }
}
