"""A QR code, black on white in either theme, with every square a whole number of pixels."""

import io

from PySide6.QtGui import QPixmap


def qr_code(text: str, side: int, pixel_ratio: float) -> QPixmap:
    import segno

    code, png = segno.make_qr(text), io.BytesIO()
    code.save(png, kind="png", scale=max(int(side * pixel_ratio / code.symbol_size()[0]), 1))
    picture = QPixmap()
    picture.loadFromData(png.getvalue())
    picture.setDevicePixelRatio(pixel_ratio)
    return picture
