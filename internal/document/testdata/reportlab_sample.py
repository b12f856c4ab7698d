"""Write a PDF that hides one phrase in each way that ReportLab can."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from reportlab.lib.colors import HexColor
from reportlab.pdfgen.canvas import Canvas

canvas = Canvas(sys.argv[1])


@contextmanager
def state() -> Iterator[None]:
    canvas.saveState()
    yield
    canvas.restoreState()


canvas.drawString(50, 800, "seen plain")
with state():
    canvas.setFillColor(HexColor("#102040"))
    canvas.rect(40, 730, 400, 50, stroke=0, fill=1)
    canvas.drawString(50, 740, "hidden navy")
    canvas.setFillGray(1)
    canvas.drawString(50, 760, "seen reversed")
    canvas.drawString(50, 700, "hidden white")
with state():
    canvas.setFontSize(1)
    canvas.drawString(50, 670, "hidden tiny")
with state():
    canvas.setFillAlpha(0)
    canvas.drawString(50, 640, "hidden transparent")
canvas.drawString(-500, 610, "hidden outside")
with state():
    corner = canvas.beginPath()
    corner.rect(0, 0, 5, 5)
    canvas.clipPath(corner, stroke=0)
    canvas.drawString(50, 580, "hidden clipped")
with state():
    canvas.drawString(50, 550, "hidden covered")
    canvas.setFillGray(1)
    canvas.rect(40, 540, 200, 25, stroke=0, fill=1)
with state():
    canvas.drawString(50, 520, "hidden mode", mode=3)
canvas.addLiteral("/Span <</ActualText (hidden replacement)>> BDC")
canvas.drawString(50, 490, "seen glyphs")
canvas.addLiteral("EMC")
canvas.save()
