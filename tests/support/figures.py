"""What a reader would see in a figure."""

from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text


def drawn_texts(figure):
    """Lists each text that is drawn, with its box. A tick beyond its axis is not."""
    texts = []
    renderer = FigureCanvasAgg(figure).get_renderer()
    draw = renderer.draw_text

    def note(*arguments, mtext=None, **options):
        draw(*arguments, mtext=mtext, **options)
        texts.append(mtext)

    renderer.draw_text = note
    figure.draw(renderer)
    # Matplotlib does not name a text of several lines to the renderer.
    texts += [text for text in figure.findobj(Text) if "\n" in text.get_text()]
    return [(text.get_text(), text.get_window_extent(renderer)) for text in texts if text]


def assert_legible(figure):
    """No text covers another, or leaves the page."""
    texts = drawn_texts(figure)
    page = figure.bbox.padded(1)
    assert len(texts) > 2
    assert not [text for text, box in texts if page.count_contains(box.corners()) < 4]
    pairs = combinations(texts, 2)
    assert not [(a, b) for (a, first), (b, second) in pairs if first.padded(-1).overlaps(second)]
