/** A colour is one of the 16 named ones, which the style sheet picks, or CSS. */
export interface Pen {
  colour?: number | string;
  background?: number | string;
  bold?: boolean;
  italic?: boolean;
  underline?: boolean;
}

export interface Stroke {
  text: string;
  pen: Pen;
}

// Control sequences, strings such as links and titles, other escapes, and then any control character but tab.
const controls =
  // eslint-disable-next-line no-control-regex
  /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b[\]P_^][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?|[\x00-\x08\x0a-\x1f\x7f]/g;

/** Takes the rest of `38;5;N` or `38;2;R;G;B` off `codes`. */
function extendedColour(codes: number[]): number | string {
  if (codes.shift() === 2) {
    return `rgb(${codes.splice(0, 3).join()})`;
  }
  const index = codes.shift() ?? 0;
  if (index < 16) {
    return index;
  }
  const level = (step: number): number => (step % 6 === 0 ? 0 : 55 + (step % 6) * 40);
  const channels =
    index >= 232
      ? [0, 0, 0].fill(8 + (index - 232) * 10)
      : [36, 6, 1].map((unit) => level(Math.floor((index - 16) / unit)));
  return `rgb(${channels.join()})`;
}

const switches: Partial<Record<number, Pen>> = {
  1: { bold: true },
  3: { italic: true },
  4: { underline: true },
  22: { bold: false },
  23: { italic: false },
  24: { underline: false },
  39: { colour: undefined },
  49: { background: undefined },
};

function changed(before: Pen, parameters: string): Pen {
  let pen = before;
  const codes = parameters.replace("2::", "2:").split(/[;:]/).map(Number);
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    const [tens, unit] = [Math.floor(code / 10), code % 10];
    const part = tens === 3 || tens === 9 ? "colour" : "background";
    if (code === 0) {
      pen = {};
    } else if (code === 38 || code === 48) {
      pen = { ...pen, [part]: extendedColour(codes) };
    } else if ([3, 4, 9, 10].includes(tens) && unit < 8) {
      pen = { ...pen, [part]: unit + (tens > 4 ? 8 : 0) };
    } else {
      pen = { ...pen, ...switches[code] };
    }
  }
  return pen;
}

/** What a terminal would show of one line, and the pen that the next line starts with. */
export function parseLine(line: string, start: Pen): { strokes: Stroke[]; pen: Pen } {
  let strokes: Stroke[] = [];
  let pen = start;
  let at = 0;
  let returned = false;
  const write = (text: string): void => {
    if (text !== "") {
      // A progress bar draws itself again after each carriage return.
      strokes = returned ? [] : strokes;
      strokes.push({ text, pen });
      returned = false;
    }
  };
  for (const match of line.matchAll(controls)) {
    write(line.slice(at, match.index));
    at = match.index + match[0].length;
    returned ||= match[0] === "\r";
    pen = match[2] === "m" ? changed(pen, match[1] ?? "") : pen;
  }
  write(line.slice(at));
  return { strokes, pen };
}
