/** A PDF with these words on its pages. */
export function pdf(...pages) {
  const font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>";
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, n) => `${3 + 2 * n} 0 R`).join(" ")}]>>`,
    ...pages.flatMap((words, n) => {
      const stream = `BT /F 12 Tf 20 700 Td (${words}) Tj ET`;
      const page = `<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]${font}/Contents ${4 + 2 * n} 0 R>>`;
      return [page, `<</Length ${stream.length}>>\nstream\n${stream}\nendstream`];
    }),
  ];
  return `%PDF-1.4\n${objects.map((each, n) => `${n + 1} 0 obj\n${each}\nendobj\n`).join("")}trailer\n<</Root 1 0 R>>\n%%EOF`;
}
