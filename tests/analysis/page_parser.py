"""A parser for the visible content of a report's page."""

from html.parser import HTMLParser


class ParsedPage(HTMLParser):
    """The tags of a page, its visible text, and the cells of its tables."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.blocks = [], [], {}
        self._text_chunks, self._cell_start = [], 0
        self.feed(path.read_text(encoding="utf-8"))
        self.text = self._join_text_from(0)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "pre"):
            self._cell_start = len(self._text_chunks)

    def handle_endtag(self, tag):
        if tag == "td":
            self.rows[-1].append(self._join_text_from(self._cell_start))
        elif tag == "pre":
            self.blocks[self.tags[-1][1]["id"]] = "".join(self._text_chunks[self._cell_start :])

    def handle_data(self, data):
        if self.lasttag not in ("style", "text"):
            self._text_chunks.append(data)

    def count_tags(self, tag):
        return sum(name == tag for name, _ in self.tags)

    def _join_text_from(self, start):
        return " ".join("".join(self._text_chunks[start:]).split())
