import type { JSX } from "preact";

/** The angle between the hues of two neighboring series. It keeps any few neighbors far apart. */
const hueStep = 137.5;

function colorOf(seriesIndex: number): { background: string } {
  return { background: `oklch(65% 0.14 ${260 + seriesIndex * hueStep})` };
}

/** One column of a chart, with a value for each series. */
export interface Column {
  label: string;
  values: number[];
}

interface ChartProps {
  title: string;
  /** What the chart shows, for screen readers. */
  description: string;
  series: string[];
  columns: Column[];
  format: (value: number) => string;
}

/** Draws columns in which the series are stacked. Show the same numbers in a table too. */
export function StackedChart({ title, description, series, columns, format }: ChartProps): JSX.Element {
  const largest = Math.max(...columns.map(({ values }) => values.reduce((sum, value) => sum + value, 0)), 1);
  return (
    <section class="card chart">
      <header>
        <h2>{title}</h2>
        <p class="legend">
          {series.map((name, index) => (
            <span key={name}>
              <i class="swatch" style={colorOf(index)} /> {name}
            </span>
          ))}
        </p>
      </header>
      <p class="quiet">{format(largest)}</p>
      <div class="stacked-columns" role="img" aria-label={description}>
        {columns.map(({ label, values }) => (
          <div key={label}>
            {values.map(
              (value, index) =>
                value > 0 && (
                  <i
                    key={index}
                    title={`${series[index]}, ${label}: ${format(value)}`}
                    style={{ ...colorOf(index), height: `${(value / largest) * 100}%` }}
                  />
                ),
            )}
          </div>
        ))}
      </div>
      <p class="quiet stacked-axis">
        <span>{columns[0]?.label}</span>
        {columns.length > 1 && <span>{columns.at(-1)?.label}</span>}
      </p>
    </section>
  );
}
