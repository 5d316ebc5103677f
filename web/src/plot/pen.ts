// One way to draw, on a canvas or into an SVG document. Lengths are CSS pixels.

export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}
export type Point = [x: number, y: number];

export interface TextStyle {
  colour: string;
  align?: "start" | "middle" | "end";
  size?: number;
  bold?: boolean;
  upright?: boolean;
}

export interface Pen {
  /** The text's middle line passes through `y`. */
  text(text: string, x: number, y: number, style: TextStyle): void;
  line(points: Point[], colour: string, width?: number): void;
  fill(points: Point[], colour: string): void;
  image(source: HTMLCanvasElement, box: Box): void;
  clipped(box: Box, draw: () => void): void;
  shifted(x: number, y: number, draw: () => void): void;
}

const FONT = "Inter, Helvetica, Arial, sans-serif";

export const fontOf = (size: number, bold = false): string =>
  `${bold ? 600 : 400} ${size}px ${FONT}`;

export function corners({ left, top, width, height }: Box): Point[] {
  return [
    [left, top],
    [left + width, top],
    [left + width, top + height],
    [left, top + height],
  ];
}

export function makeCanvas(width: number, height: number): CanvasRenderingContext2D {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d");
  if (!context) throw new Error("This browser gives the page no canvas.");
  return context;
}

export function canvasPen(context: CanvasRenderingContext2D): Pen {
  const trace = (points: Point[]) => {
    context.beginPath();
    for (const [x, y] of points) context.lineTo(x, y);
  };
  return {
    text(text, x, y, { colour, align = "start", size = 11, bold, upright }) {
      context.save();
      context.translate(x, y);
      if (upright) context.rotate(-Math.PI / 2);
      context.font = fontOf(size, bold);
      context.fillStyle = colour;
      context.textAlign = align === "middle" ? "center" : align;
      context.textBaseline = "middle";
      context.fillText(text, 0, 0);
      context.restore();
    },
    line(points, colour, width = 1) {
      trace(points);
      context.strokeStyle = colour;
      context.lineWidth = width;
      context.lineJoin = context.lineCap = "round";
      context.stroke();
    },
    fill(points, colour) {
      trace(points);
      context.fillStyle = colour;
      context.fill();
    },
    image(source, { left, top, width, height }) {
      // Enlarged cells stay sharp, so that no colour appears that the data does not have.
      context.imageSmoothingEnabled = source.width > width * context.getTransform().a;
      context.drawImage(source, left, top, width, height);
    },
    clipped(box, draw) {
      context.save();
      trace(corners(box));
      context.clip();
      draw();
      context.restore();
    },
    shifted(x, y, draw) {
      context.save();
      context.translate(x, y);
      draw();
      context.restore();
    },
  };
}

/** Draws by making elements, so that no text can become markup. */
export function svgPen(width: number, height: number): Pen & { finish(): string } {
  const make = (name: string, attributes: Record<string, string | number>, parent?: Element) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, `${value}`);
    parent?.append(element);
    return element;
  };
  const root = make("svg", { width, height, viewBox: `0 0 ${width} ${height}` });
  root.setAttribute("font-family", FONT);
  const listed = (points: Point[]) =>
    points.map(([x, y]) => `${+x.toFixed(2)},${+y.toFixed(2)}`).join(" ");
  let layer = root;
  let clips = 0;
  const grouped = (attributes: Record<string, string>, draw: () => void) => {
    const outer = layer;
    layer = make("g", attributes, outer);
    draw();
    layer = outer;
  };

  return {
    text(text, x, y, { colour, align = "start", size = 11, bold, upright }) {
      const attributes = {
        transform: `translate(${x} ${y})${upright ? " rotate(-90)" : ""}`,
        dy: "0.35em",
        fill: colour,
        "text-anchor": align,
        "font-size": size,
        "font-weight": bold ? 600 : 400,
      };
      // XML has no way to hold a control character.
      make("text", attributes, layer).textContent = text.replace(/[\p{Cc}\ufffe\uffff]/gu, " ");
    },
    line(points, stroke, width = 1) {
      const style = {
        "stroke-width": width,
        "stroke-linejoin": "round",
        "stroke-linecap": "round",
      };
      make("polyline", { points: listed(points), fill: "none", stroke, ...style }, layer);
    },
    fill(points, fill) {
      make("polygon", { points: listed(points), fill }, layer);
    },
    image(source, { left: x, top: y, width, height }) {
      const style = { preserveAspectRatio: "none", "image-rendering": "pixelated" };
      make("image", { x, y, width, height, href: source.toDataURL(), ...style }, layer);
    },
    clipped(box, draw) {
      const id = `clip${clips++}`;
      make("polygon", { points: listed(corners(box)) }, make("clipPath", { id }, root));
      grouped({ "clip-path": `url(#${id})` }, draw);
    },
    shifted: (x, y, draw) => grouped({ transform: `translate(${x} ${y})` }, draw),
    finish: () => new XMLSerializer().serializeToString(root),
  };
}
