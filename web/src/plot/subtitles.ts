// The notes on a movie's steps, as lines of text for each frame.

export interface Subtitle {
  step: number;
  text: string;
}

/** How long a note stays, since one frame is too brief to read. */
const SECONDS = 3;
const MOST_LINES = 6;

type Fits = (line: string) => boolean;

/** Breaks at blanks, and within a word only if that is longer than a line. */
function* wrapped(subtitles: Subtitle[], fits: Fits): Generator<string> {
  for (const { text } of subtitles) {
    let line = "";
    for (const letter of text.replace(/[\s\p{Cc}]+/gu, " ").trim()) {
      if (letter !== " " && !fits(line + letter)) {
        const end = line.lastIndexOf(" ") + 1 || line.length;
        yield line.slice(0, end).trimEnd();
        line = line.slice(end);
      }
      line += letter;
    }
    yield line;
  }
}

function firstLines(subtitles: Subtitle[], fits: Fits): string[] {
  const lines: string[] = [];
  for (const line of wrapped(subtitles, (text) => fits(`${text} …`))) {
    if (lines.length === MOST_LINES) return [...lines.slice(0, -1), `${lines.at(-1)} …`];
    lines.push(line);
  }
  return lines;
}

/** `rows` are enough for any frame. `linesAt` has the newest step's notes first. */
export function laySubtitles(all: Subtitle[], frameRate: number, fits: Fits) {
  const newestFirst = [...all].sort((a, b) => b.step - a.step);
  return {
    rows: firstLines(all, fits).length,
    linesAt: (at: number) =>
      firstLines(
        newestFirst.filter(({ step }) => step <= at && at - step < SECONDS * frameRate),
        fits,
      ),
  };
}
