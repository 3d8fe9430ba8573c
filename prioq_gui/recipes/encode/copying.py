"""Which streams of a video can go into a new movie as they are stored."""

from prioq_gui.recipes.encode.settings import EncodeSettings
from prioq_gui.recipes.media.video.filters import Target
from prioq_gui.recipes.media.video.streams import Video

_CODECS = {"libopus": "opus"}  # where an encoder is not named after its codec


def can_copy_picture(video: Video, target: Target, settings: EncodeSettings) -> bool:
    wanted, geometry = target.format, video.geometry
    is_same_codec = video.codec == wanted.codec and wanted.profile in ("", video.profile)
    # 4:2:0 in 8 bits plays wherever the same in 10 does.
    is_same_depth = wanted.profile or video.pixels in (wanted.pixels, "yuv420p")
    is_same_picture = geometry == target.geometry and wanted.padded(*geometry.size) == geometry.size
    is_plain = video.colour.is_for_screen and not (video.has_fields or video.is_broadcast)
    asks_for_change = settings.quality or settings.bitrate or settings.span or wanted.rgb
    is_alike = is_same_codec and is_same_depth and is_same_picture and video.rate == target.rate
    return bool(is_alike and is_plain and target.is_plain and not asks_for_change)


def can_copy_sound(video: Video, target: Target, settings: EncodeSettings) -> bool:
    encoder = target.format.sound
    if settings.audio or settings.loudness or settings.span or target.slate or video.is_broadcast:
        return False
    if encoder.startswith("pcm"):
        return all(track.codec in ("pcm_s16le", "pcm_s24le") for track in video.sound)
    return all(track.codec == _CODECS.get(encoder, encoder) for track in video.sound)
