"""Following the first frame's mask through a clip with SAM 2."""

import torch
from transformers import Sam2VideoModel

from eraselora.models.loading import enough_memory, load_pretrained
from eraselora.values.scene import Mask, Pixels

CPU_MEMORIES = 3  # the first frame and the last two; attending to all seven is most of the work


class Tracker:
    def __init__(self, name: str, device: torch.device, mask: Mask) -> None:
        self.model, self.processor = load_pretrained(Sam2VideoModel, name, device)
        if device.type == "cpu":
            self.model.num_maskmem = CPU_MEMORIES
        self._state = self.processor.init_video_session(inference_device=device)
        self._state.video_height, self._state.video_width = mask.shape
        self.processor.add_inputs_to_inference_session(
            self._state, frame_idx=0, obj_ids=[1], input_masks=mask
        )
        self._first_mask, self._index = mask, 0

    @torch.no_grad()
    def follow(self, pixels: Pixels) -> Mask:
        """The object in the next frame; empty while it is out of sight."""
        index, self._index = self._index, self._index + 1
        frame = self.processor(
            images=pixels, input_data_format="channels_last", return_tensors="pt"
        ).pixel_values
        with enough_memory():
            logits = self.model(self._state, frame_idx=index, frame=frame.to(self.model.device)).pred_masks
        # transformers keeps every frame and output, though the model looks back only this far.
        self._state.processed_frames.pop(index)
        forgotten = index - max(
            self.model.config.num_maskmem, self.model.config.max_object_pointers_in_encoder
        )
        self._state.output_dict_per_obj[0]["non_cond_frame_outputs"].pop(forgotten, None)
        self._state.frames_tracked_per_obj[0].pop(forgotten, None)
        if index == 0:
            return self._first_mask
        return self.processor.post_process_masks([logits], [pixels.shape[:2]])[0][0, 0].cpu().numpy()
