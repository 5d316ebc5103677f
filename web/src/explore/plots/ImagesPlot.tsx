import { Image as ImageIcon } from "lucide-preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { api, request } from "../../api/client";
import { useQuery } from "../../api/query";
import { useRun } from "../../api/runs";
import { makeCanvas, type Pen } from "../../plot/pen";
import { sequencesOf } from "../../runs/sequences";
import type { Size } from "../../ui/size";
import { Empty } from "../../ui/states";
import { imageSteps, withEntry } from "../catalog";
import { step, type Placed } from "../view";
import { Pending, PlotFrame } from "./Plot";

async function loadImage(url: string): Promise<{ url: string; image: HTMLImageElement }> {
  const image = Object.assign(new Image(), { src: url });
  await image.decode().catch(async () => {
    await request(url); // which has the server's reason, if it refused
    throw new Error("The image is damaged.");
  });
  return { url, image };
}

/** The image of the present step, or of the last step before it that has one. */
function imageAt<T extends { step: number }>(images: T[]): T | undefined {
  return images.findLast((image) => image.step <= (step.value ?? Infinity)) ?? images[0];
}

export function ImagesPlot({ panel, size }: { panel: Placed; size: Size }) {
  const run = useRun(panel.run ?? "");
  const images = useMemo(
    () => sequencesOf(run.data).get(panel.pattern ?? "") ?? [],
    [run.data, panel.pattern],
  );
  const last = images.at(-1)?.step;
  useLayoutEffect(() => {
    imageSteps.value = withEntry(imageSteps.value, panel.id, last);
    return () => void (imageSteps.value = withEntry(imageSteps.value, panel.id));
  }, [panel.id, last]);

  const urlOf = ({ path }: { path: string }) => api("file", { path });
  const wanted = imageAt(images);
  const query = useQuery(wanted && urlOf(wanted), { load: loadImage, paced: true });
  if (run.data && !wanted) return <Empty icon={ImageIcon} title="No image yet" />;
  if (!query.data) return <Pending {...(run.data ? query : run)} />;

  const { url, image } = query.data;
  const shown = images.find((file) => urlOf(file) === url);
  const paint = (pen: Pen) => {
    const scale = Math.min(size.width / image.width, size.height / image.height);
    const [width, height] = [image.width * scale, image.height * scale];
    const copy = makeCanvas(image.width, image.height);
    copy.drawImage(image, 0, 0);
    pen.image(copy.canvas, { left: (size.width - width) / 2, top: 0, width, height });
  };
  return (
    <PlotFrame
      {...{ panel, query, size, paint }}
      path={shown?.path}
      caption={`step ${shown?.step} · ${shown?.path}`}
    >
      <img class="picture" src={url} alt={shown?.path} />
    </PlotFrame>
  );
}
