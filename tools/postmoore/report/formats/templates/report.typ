// All content comes from data.json as strings, which Typst never reads as markup.
#let data = json("data.json")
#let grey = rgb("#566070")
#set document(title: data.title, date: none)
#set page(paper: "a4", margin: (x: 1.7cm, y: 1.8cm), footer: context text(8pt, grey)[
  #data.title, made by postmoore #data.version #h(1fr) #counter(page).display("1 / 1", both: true)
])
#set text(font: "Libertinus Serif", size: 10pt)
#show heading.where(level: 1): it => block(
  width: 100%, sticky: true, above: 1.6em, inset: (bottom: 4pt), stroke: (bottom: 1pt), it.body,
)

#let fills = (good: rgb("#d7ebf7"), bad: rgb("#f6cdb5"), unsure: rgb("#fdeec4"))
#let texts(parts) = for part in parts {
  if part.style in fills { highlight(fill: fills.at(part.style), extent: 1pt, part.text) }
  else if part.style == "origin" { text(0.9em, grey, style: "italic", part.text) }
  else if part.style == "aside" { linebreak(); text(0.85em, grey, part.text) }
  else if part.style == "code" { raw(part.text) }
  else if part.style == "strong" { strong(part.text) }
  else if part.number { box(part.text) }
  else { part.text }
}
#let aside(note) = if note != "" { block(above: 0.6em, text(8pt, grey, note)) }
#let bars = (note: rgb("#0072b2"), warning: rgb("#e69f00"), skip: rgb("#e69f00"), failure: rgb("#a63603"))

#let paragraph(item) = {
  let body = { if item.level == "warning" { strong("Warning. ") }; texts(item.parts) }
  if item.level in bars {
    block(width: 100%, inset: (left: 7pt, y: 3pt), stroke: (left: 2pt + bars.at(item.level)), body)
  } else if item.level == "answer" { block(sticky: true, text(11.5pt, body)) }
  else if item.level == "question" { block(sticky: true, emph(body)) }
  else if item.level == "summary" { block(above: 0.8em, { strong(item.parts.first().text); texts(item.parts.slice(1)) }) }
  else { block(body) }
  if item.log != "" { block(fill: luma(245), inset: 4pt, width: 100%, text(7pt, raw(item.log))) }
}

#let grid-of(item) = {
  if item.title != "" { heading(level: 2, item.title) }
  set text(if item.headings.len() > 9 { 7pt } else { 8.5pt })
  table(
    columns: item.widths.map(width => if item.fits { auto } else { width * 1fr }),
    inset: (x: 4pt, y: 3pt),
    align: (x, y) => (if item.numeric.at(x) { right } else { left }) + (if y == 0 { bottom } else { top }),
    stroke: (x, y) => (bottom: if y == 0 { 0.6pt } else { 0.3pt + luma(200) }),
    table.header(..item.headings.map(strong)),
    ..item.rows.map(row => row.map(cell => table.cell(breakable: false, texts(cell)))).flatten(),
  )
  aside(item.note)
}

#let figure-of(item) = block(breakable: false, {
  text(9pt, strong(item.title)); " "; text(8pt, grey, style: "italic", item.origins)
  block(above: 0.6em, image(item.file, width: item.width * 1pt))
  aside(item.note)
})

#text(20pt, strong(data.title))

#texts(data.description)

#text(grey, data.status)

#let items-of(items) = for item in items {
  if item.type == "paragraph" { paragraph(item) }
  else if item.type == "grid" { grid-of(item) }
  else { grid(columns: item.figures.map(each => each.width * 1pt), gutter: 12pt, ..item.figures.map(figure-of)) }
}

#for (number, part) in data.parts.enumerate() {
  heading(level: 1, { part.title; h(0.7em); text(9pt, grey, weight: "regular", part.subtitle) })
  items-of(part.items)
  if number == 0 { pagebreak(weak: true) }
  items-of(part.more)
}
