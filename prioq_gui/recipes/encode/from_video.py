"""A movie from another movie.

One ffmpeg writes the picture in parts and the sound beside them, and another joins them.
"""

import contextlib
import math
import os
import re
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from prioq_gui.common.errors import BadInputError
from prioq_gui.common.files import remove_folder
from prioq_gui.jobs import task_messages
from prioq_gui.recipes.encode.check.against_video import VideoCheck
from prioq_gui.recipes.encode.check.movie import Movie
from prioq_gui.recipes.encode.copying import can_copy_picture, can_copy_sound
from prioq_gui.recipes.encode.maker import MovieMaker
from prioq_gui.recipes.encode.parts import PART_SECONDS, Parts
from prioq_gui.recipes.encode.plan import WAY_PAST_DAMAGE
from prioq_gui.recipes.encode.soundtrack import Soundtrack, ending_at
from prioq_gui.recipes.media import boxes
from prioq_gui.recipes.media.ffmpeg import SizeChangedError, run_ffmpeg
from prioq_gui.recipes.media.ffprobe import (
    LOCAL_ONLY,
    Packets,
    as_file,
    key_frames_before,
    read_packets,
)
from prioq_gui.recipes.media.movie_formats import container_arguments, frame_rate
from prioq_gui.recipes.media.reading import Reading
from prioq_gui.recipes.media.video import filters, timing, tracks
from prioq_gui.recipes.media.video.damage import fails_to_decode
from prioq_gui.recipes.media.video.inspection import save_still
from prioq_gui.recipes.media.video.probe import probe
from prioq_gui.recipes.media.video.streams import Video
from prioq_gui.recipes.planning.stamps import stamp_of
from prioq_gui.recipes.running.task import RunningTask

# Their frames come out of the decoder with their packets' times, and their size may change.
_TRULY_TIMED = ("h264", "hevc", "vp8", "vp9", "av1")
_MOST_KEYS = 500  # a command's length has a limit
_GIF_HEADER_BYTES = 1 << 20
_LONGEST_SOUND_GAP = 0.04  # seconds; shorter ones are only a recorder's unsteady clock


def transcode(task: RunningTask, source: str, scratch: Path) -> None:
    stamp, queued = stamp_of(source), task.order.source  # a missing file is not a damaged one
    if source == queued.path and stamp.partition("-")[0] != queued.stamp.partition("-")[0]:
        task.warn(
            f"{queued.name} is not the file that was queued: it was saved again, or another card "
            "or drive is in its place. The movie is of the one that is there now."
        )
    with ThreadPoolExecutor(1) as pool:
        # A steady video's packets are needed only by the check, so they are read meanwhile.
        packets = pool.submit(read_packets, source, task.tools)
        video = Reading.of(task.settings).applied_to(probe(source, task.tools))
        _Transcode(task, scratch, source, video, packets).run()


class _Transcode(MovieMaker):
    def __init__(
        self, task: RunningTask, scratch: Path, source: str, video: Video, packets: Future[Packets]
    ) -> None:
        self._source, self._video, self._packets = source, video, packets
        self._name = os.path.basename(source)
        self._has_times, self._starts_midway = True, False
        self._is_even = video.codec in _TRULY_TIMED  # unless the packets show otherwise
        self._last_seconds = 0.0  # how long the last frame stays
        if not video.is_steady:
            self._trust_packets(packets.result())
        rate = frame_rate(task.settings["fps"]) if task.settings["fps"] else video.rate
        timecode = tracks.timecode_for(video.timecode, video.rate, rate, ".mov")
        super().__init__(task, scratch, video.geometry, rate, video.seconds, timecode)
        rate, self._is_trimmed = self._target.rate, bool(self._settings.span)
        self._is_shifted = self._is_trimmed or bool(self._target.lead)
        if self._is_shifted or self._settings.audio or self._settings.timecode:
            self._zero = video.start + float((self._cut - self._target.lead) / rate)
        else:
            self._zero = timing.movie_start(video, rate)
        self._seconds = video.start + video.seconds - self._zero
        self._subtitles = tracks.subtitle_codecs(video, self._movie.suffix)
        if self._is_trimmed:
            self._seconds = self._picture_span[1]
        if self._is_trimmed or self._target.format.is_sequence:
            self._subtitles = {}
        self._frames = 0

    def _trust_packets(self, packets: Packets) -> None:
        """Put what the packets show in place of what the header says."""
        video = self._video
        video.sound = [track for track in video.sound if track.stream in packets.by_stream]
        if frames := packets.by_stream.get(video.stream):
            start, end = timing.span_of(video, frames)
            video.rate, video.seconds = timing.steady_rate(video, frames), end - start
            self._has_times = video.is_broadcast or all(frame.has_time for frame in frames)
            self._is_even &= timing.is_even(frames, video.rate)
            self._last_seconds = max(frames).seconds
            self._starts_midway = video.is_broadcast and not frames[0].is_key
            if timing.first_jump(video, frames):
                video.remarks.append("has jumps in its clock, so its pieces are played end to end.")

    def _warn_of_losses(self) -> None:
        video = self._video
        lost = tracks.left_behind(self._name, video, self._target.format, self._movie.suffix)
        is_led_by_sound = timing.movie_start(video, self._target.rate) < video.start
        if is_led_by_sound and (self._settings.slate or self._settings.timecode):
            lost.append(f"The sound of {self._name} from before its first frame is left out.")
        for warning in [*video.warnings(self._name), *lost]:
            self._task.warn(warning)

    def _encode(self) -> None:
        target = self._target
        self._warn_of_losses()
        if target.format.rgb:
            looping = self._looping() if target.format.is_gif else []
            self._encode_picture(self._scratch, 0, [*looping, self._movie.name])
            return
        root = Path(self._task.settings["parts"])
        is_long = self._seconds >= 2 * PART_SECONDS
        folder = root / self._parts_name() if is_long else self._scratch
        self._task.make_folder(folder)
        parts = Parts(folder, target.rate, self._movie.suffix)
        finished = parts.count_finished(self._task.tools) if is_long else 0
        outputs = parts.arguments(finished, self._seconds, self._keys() if is_long else ())
        copies_sound = self._copies_sound and not self._limit
        if self._sound and not copies_sound:
            outputs += self._sound_output(self._sound)
        self._encode_picture(folder, finished * parts.frames, outputs)
        self._join(parts.as_input(self._frames), "0:v", folder, copies_sound)
        if is_long:
            self._task.tell(task_messages.Scratch(str(root)))

    def _parts_name(self) -> str:
        """Parts are joined only to others of the same files, made in the same way."""
        name, settings = stamp_of(self._source), self._settings
        if not (settings.files or settings.max_mb or settings.hardware):
            return name
        way = [*self._target.format.video_arguments(), *map(stamp_of, settings.files.values())]
        return f"{name}-{zlib.crc32(' '.join(way).encode()):x}"

    def _copy(self) -> bool:
        video, tools = self._video, self._task.tools
        fits = not self._limit or os.path.getsize(self._source) <= self._limit
        is_steady = (video.is_steady or self._is_even) and self._zero == video.start
        if not (fits and is_steady and can_copy_picture(video, self._target, self._settings)):
            return False
        if fails_to_decode(self._source, tools):  # so that the encode says how it is damaged
            return False
        self._warn_of_losses()
        if self._sound and not self._copies_sound:
            run_ffmpeg(tools, [*self._inputs, *self._sound_output(self._sound)], self._scratch)
        self._join(self._source_from_zero, f"0:{video.stream}", self._scratch, self._copies_sound)
        return True

    @property
    def _copies_sound(self) -> bool:
        settings = self._settings
        is_whole = self._sound is not None and len(self._sound.tracks) == len(self._video.sound)
        return settings.copy and is_whole and can_copy_sound(self._video, self._target, settings)

    @property
    def _inputs(self) -> list[str]:
        own = [*LOCAL_ONLY, *self._video.decoder, "-i", as_file(self._source)]
        return [*own, *self._sound.input] if self._settings.audio and self._sound else own

    @property
    def _source_from_zero(self) -> list[str]:
        return ["-itsoffset", f"{-self._zero:.6f}", *LOCAL_ONLY, "-i", as_file(self._source)]

    @property
    def _sound_name(self) -> str:
        return "sound.webm" if self._target.format.sound == "libopus" else "sound.mov"

    def _sound_output(self, sound: Soundtrack) -> list[str]:
        encoding = sound.arguments(1 if self._settings.audio else 0)
        return [*encoding, "-map_chapters", "-1", "-write_tmcd", "0", self._sound_name]

    def _looping(self) -> list[str]:
        """A GIF repeats as often as the GIF that it is made from. Any other repeats without end."""
        if self._video.container != "gif":
            return []
        with open(self._source, "rb") as file:
            found = re.search(rb"(?s)NETSCAPE2\.0\x03\x01(..)", file.read(_GIF_HEADER_BYTES))
        return ["-loop", str(int.from_bytes(found[1], "little") if found else -1)]

    def _keys(self) -> list[int]:
        """A key frame of the source in each part. With one there too, the check decodes little."""
        video = self._video
        if not video.is_steady:
            return []
        ends = range(PART_SECONDS - 1, math.ceil(self._seconds), PART_SECONDS)[:_MOST_KEYS]
        times = [self._zero + end - 1 for end in ends]
        found = key_frames_before(self._source, video.stream, times, self._task.tools)
        return [math.ceil((time - self._zero) * self._target.rate - 0.01) for time in found]

    @property
    def _shift(self) -> float:
        """From the time that ffmpeg calls 0 to the movie's start.

        ffmpeg counts from the file's start or, in a broadcast, from that of the streams in use.
        """
        video = self._video
        heard = video.sound if self._target.format.sound and not self._settings.audio else []
        in_use = min([video.start, *(track.start for track in heard)])
        is_recounted = video.is_broadcast or video.container == "ogg"
        return self._zero - (in_use if is_recounted else video.file_start)

    def _own_sound(self) -> Soundtrack | None:
        """Gaps are filled with silence, and so is a late start, which some players would skip.

        A broadcast's late start is only noted in the file: its sound may change its kind midway,
        and ffmpeg would then fill from the start again.
        """
        video, encoder = self._video, self._target.format.sound
        if not (new := tracks.new_tracks(video.sound, encoder)):
            return None
        steps = f"asetpts=PTS-({self._shift:.6f})/TB,atrim=start={self._picture_span[0]:.6f}"
        steps += f",aresample=async=1:min_hard_comp={_LONGEST_SOUND_GAP}"
        is_late = any(track.start > self._zero + 0.002 for track in video.sound)
        if self._target.lead or (is_late and not video.is_broadcast):
            steps += ":first_pts=0"
        if self._is_trimmed:
            steps += f",{ending_at(self._seconds)}"
        return Soundtrack(
            path=self._source, tracks=new, encoder=encoder, timing=steps, decoder=video.decoder
        )

    def _deinterlacing(self) -> list[str]:
        video = self._video
        if not video.is_interlaced or min(video.geometry.size) <= 4:
            return []
        if self._target.rate > 1.5 * video.rate:
            return ["yadif=deint=interlaced:mode=send_field"]
        if video.has_fields and not self._task.settings["fps"]:
            self._task.warn(
                f"{self._name} is interlaced, and each pair of its fields becomes one frame. To "
                f'keep all of its motion, set "Frame rate" to {2 * float(video.rate):.4g}.'
            )
        return ["yadif=deint=interlaced"]

    def _timing_filters(self) -> list[str]:
        """After these, a frame's time is its number in the movie."""
        video, rate, lead = self._video, self._target.rate, self._target.lead
        nudge, end = timing.nudge(rate) - float(lead / rate), round(self._seconds * rate) - lead
        if self._has_times:
            delay = f"PTS+({nudge - self._shift:.6f})/TB"
        else:  # the decoder would make them up, and late
            delay = f"PTS-STARTPTS+({nudge + video.start - self._zero:.6f})/TB"
        # For the rest, ffmpeg fills in up to the first frame.
        if self._target.format.is_gif or self._is_shifted:
            ticks = f"fps={rate}:start_time=0"
        elif self._is_even and rate == video.rate and self._zero == video.start:
            ticks = f"settb={1 / rate}"  # `fps` would lose a frame wherever the size changes
        else:
            ticks = f"fps={rate}"
        if self._last_seconds * min(rate, video.rate) > 1.5:  # older ffmpegs cut such a pause short
            ticks += f",tpad=stop_mode=clone:stop={math.ceil(self._last_seconds * rate)}"
            ticks += f",trim=end_pts={end}"
        elif self._is_trimmed:
            ticks += f",trim=end_pts={end}"
        if lead:  # not by `fps`, since ffmpeg 9 then holds all of these frames in memory
            ticks += f",tpad=start={lead}:start_mode=clone"
        return ["settb=AVTB", f"setpts={delay}", ticks]

    def _encode_picture(self, folder: Path, skip: int, outputs: list[str]) -> None:
        """Encode from frame `skip`. It decodes up to there, since a seek could land a frame out."""
        if as_they_are := filters.unchanged(self._video, self._target):
            with contextlib.suppress(SizeChangedError):
                return self._encode_through(as_they_are, folder, skip, outputs)
        converting = filters.from_video(self._video, self._target, folder)
        return self._encode_through(converting, folder, skip, outputs)

    def _encode_through(
        self, converting: list[str], folder: Path, skip: int, outputs: list[str]
    ) -> None:
        video, target, rate = self._video, self._target, self._target.rate
        chain = self._deinterlacing()
        chain += self._timing_filters()
        chain += [f"trim=start_pts={skip},setpts=PTS-{skip}"] * bool(skip)
        chain += converting
        numbers = range(self._cut + 1, self._cut + math.ceil(self._seconds * rate) + 2)
        chain += filters.finishing(target, folder, numbers, skip)
        arguments = [
            *self._inputs,
            *("-map", f"0:{video.stream}", "-vf", ",".join(chain), "-r", str(rate)),
            *(*target.format.video_arguments(), *outputs),
        ]

        def on_frame(frames: int) -> None:
            self._frames = skip + frames
            self._progress(min(self._frames / max(self._seconds * rate, 1), 0.99))

        self._frames = skip
        complaints = run_ffmpeg(self._task.tools, arguments, folder, on_frame)
        seconds = float(self._frames / rate)
        if seconds < self._seconds - video.slack - 1 / rate or not self._frames:
            self._damaged(f"only {seconds:.1f} s of its {self._seconds:.1f} s can be read")
        elif complaints.damaged and self._starts_midway:
            self._task.warn(
                f"{self._name} is a piece of a longer recording, and some of it cannot be decoded. "
                "That is usual at its ends."
            )
        elif complaints.damaged and complaints.all_decoded and video.is_broadcast:
            self._task.warn(
                f"{self._name} has breaks, where recordings were joined or a little data was lost. "
                "Look the movie over for a flaw."
            )
        elif complaints.damaged:
            self._damaged("parts of it cannot be decoded")

    def _join(self, picture: list[str], stream_map: str, folder: Path, copies_sound: bool) -> None:
        """Subtitles, chapters and tags come straight from the source."""
        video, movie = self._video, self._movie
        sound = self._sound.tracks if self._sound else []
        inputs, streams = [*picture, *self._source_from_zero], ["-map", stream_map]
        if copies_sound and sound:
            streams += [each for track in video.sound for each in ("-map", f"1:{track.stream}")]
        elif sound:
            inputs, streams = [*inputs, "-i", self._sound_name], [*streams, "-map", "2:a"]
        streams += ["-c", "copy"]
        if self._target.format.codec == "hevc":
            streams += ["-tag:v", "hvc1"]
        for index, (stream, codec) in enumerate(self._subtitles.items()):
            streams += ["-map", f"1:{stream}", f"-c:s:{index}", codec]
        kept = [each for each in video.subtitles if each.stream in self._subtitles]
        are_off = bool(kept) and not any(each.is_default for each in kept)
        streams += ["-disposition:s:0", "-default"] * are_off
        chapters = "-1" if self._is_trimmed else "1"
        tags = ["-map_metadata", "1", "-map_chapters", chapters, "-metadata", "timecode="]
        tags += tracks.label_arguments(sound, movie.suffix)
        ending = [*container_arguments(movie.name, self._timecode), as_file(movie)]
        run_ffmpeg(self._task.tools, ["-copyts", *inputs, *streams, *tags, *ending], folder)
        if "mov_text" not in self._subtitles.values():
            return
        if are_off:  # ffmpeg switches the first on all the same
            boxes.switch_off(movie, 1 + len(sound))
        lines = self._packets.result().by_stream
        if any(tracks.overlap(lines.get(stream, [])) for stream in self._subtitles):
            self._task.warn(
                f"Some subtitles of {self._name} overlap in time. {self._target.format.label} "
                "shows one at a time, so the earlier is cut short or lost. WebM keeps both."
            )

    def _damaged(self, how: str) -> None:
        sentence = f"{self._name} is damaged: {how}."
        if not (self._task.settings["allow_damage"] and self._frames):
            remove_folder(self._task.settings["parts"])
            raise BadInputError(f"{sentence} {WAY_PAST_DAMAGE}")
        self._task.warn(sentence)

    def _compare(self, movie: Movie) -> None:
        packets, folder = self._packets.result(), self._scratch / "source"
        check = VideoCheck(movie, self._source, self._video, packets, self._zero, folder)
        has_own_sound = self._target.format.sound and not self._settings.audio
        gain = (self._sound.gain if self._sound else 0.0) if has_own_sound else None
        trimmed_to = self._seconds if self._is_trimmed else None
        if not check.run(PART_SECONDS, len(self._subtitles), trimmed_to, gain):
            self._task.warn(f"The movie's picture could not be compared with {self._name}.")

    def _show(self, movie: Movie) -> None:
        task = self._task
        if task.order.stop.after is not None or self._target.slate:  # the job has one picture
            return
        task.folder.mkdir(parents=True, exist_ok=True)
        if save_still(
            self._movie, movie.video, task.folder / task_messages.PICTURE_NAME, task.tools
        ):
            task.tell(task_messages.Pictured())
