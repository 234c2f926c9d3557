/** Comes after the base style. Bars are SVG, since the page's policy allows no `style` attribute. */
export const SPENDING_STYLE = `
:root { --reading: #7fb2e8; --writing: #ee8f3e; --expired: #c4372b; --output: #8467d7; --summaries: #d9c21b;
  --refreshes: #3aa892 }
@media (prefers-color-scheme: dark) { :root { --reading: #4679b3; --writing: #e08f4a; --expired: #f2564a;
  --output: #9a82e6; --summaries: #d8c845; --refreshes: #34988a } }
.reading { fill: var(--reading) } .writing { fill: var(--writing) } .expired { fill: var(--expired) }
.output { fill: var(--output) } .summaries { fill: var(--summaries) } .refreshes { fill: var(--refreshes) }
.weft { fill: var(--dim) }
p { margin: .3rem 0; overflow-wrap: anywhere }
a { color: var(--accent) }
nav, .legend { display: flex; flex-wrap: wrap; gap: .25rem 1.1rem }
nav a, summary { padding: .35rem 0 }
summary { cursor: pointer }
details { border-top: 1px solid var(--line) }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px }
.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)); gap: 0 1rem }
.figures b { display: block; font-size: 1.5rem; line-height: 1.3 }
.legend, .axis, small, footer { color: var(--dim); font-size: .8rem }
footer { margin-top: 1rem }
small { display: block }
.legend { margin: .5rem 0 .75rem }
.swatch { width: .65rem; height: .65rem; margin-right: .4rem; border-radius: 3px }
.axis { display: flex; justify-content: space-between }
.chart { display: block; width: 100%; height: 13rem; border: solid var(--line); border-width: 1px 0 }
.chart line { stroke: var(--ink); stroke-width: 2; vector-effect: non-scaling-stroke }
.chart g:hover { opacity: .75 }
.bar { display: block; width: 100%; height: .9rem }
td.bars { width: 26% }
td.number { width: 6.5rem }
tbody th { border-top: 1px solid var(--line); color: inherit; font: inherit; overflow-wrap: anywhere }
@media (max-width: 44rem) {
  body { padding: 1rem .6rem }
  section { padding: .75rem }
  tr { display: grid; grid-template-columns: repeat(var(--columns), 1fr); padding: .35rem 0 }
  tbody tr { border-top: 1px solid var(--line) }
  th, td, tbody th { padding: .1rem 0; border: 0 }
  td.number, td.bars { width: auto }
  tr > :first-child, td.bars { grid-column: 1 / -1 }
  table { --columns: 2 } table.compared { --columns: 4 }
  thead .bars { display: none }
}
`;
