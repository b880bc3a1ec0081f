"""Reading and writing clips, frame by frame. Only what was erased changes."""

from eraselora.formats.clips.read import Frame, count_frames, read_frames
from eraselora.formats.clips.write import check_format, write_clip

__all__ = ["Frame", "check_format", "count_frames", "read_frames", "write_clip"]
