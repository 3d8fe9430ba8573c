import numpy as np
import pytest

from prioq_gui.recipes.media import thumbnails
from prioq_gui.recipes.media.pictures.picture import Picture


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    ("width", "height", "pixel_aspect", "shape"),
    [(960, 540, 1, (360, 640)), (1440, 2880, 1, (640, 320)), (200, 100, 2, (100, 400))],
)
def test_a_thumbnail_keeps_the_shape_and_lies_over_black(kind, width, height, pixel_aspect, shape):
    """Orange on the left, the same half clear in the middle, and green hidden on the right."""
    thirds = np.array([[1, 0.4, 0, 1], [1, 0.4, 0, 0.5], [0, 1, 0, 0]]) * np.iinfo(kind).max
    pixels = np.tile(thirds[np.arange(width) * 3 // width], (height, 1, 1)).round().astype(kind)
    small = thumbnails.shrunk(Picture(pixels, alpha="straight", pixel_aspect=pixel_aspect))
    assert (small.shape, small.dtype) == ((*shape, 3), np.uint8)
    middles = small[shape[0] // 2, [shape[1] * sixth // 6 for sixth in (1, 3, 5)]]
    np.testing.assert_allclose(middles, [[255, 102, 0], [128, 51, 0], [0, 0, 0]], atol=1)
    assert (small[:, :, 1] <= small[:, :, 0]).all()
