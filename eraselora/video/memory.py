"""SAM 2 with its memory: it finds in each new frame the object that it was shown in the first."""

import torch
from transformers import Sam2VideoConfig, Sam2VideoModel

from eraselora.models.loading import enough_memory, load_config, load_pretrained
from eraselora.values.scene import Mask, Pixels

CPU_SIDES = 384, 512, 768  # in place of 1024; the least at which the object is large enough
LEAST_EXTENT = 40  # the square root of its area
CPU_MEMORIES = 3  # the first frame and the last two


class Follower:
    def __init__(self, name: str, device: torch.device, first: Pixels, mask: Mask) -> None:
        config = load_config(name, Sam2VideoConfig)
        least = next((side for side in CPU_SIDES if side * mask.mean() ** 0.5 >= LEAST_EXTENT), CPU_SIDES[-1])
        self.side = side = least if device.type == "cpu" else config.image_size
        config.image_size = config.prompt_encoder_config.image_size = side
        config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
        config.memory_attention_rope_feat_sizes = [side // 16] * 2
        self.model, self.processor = load_pretrained(Sam2VideoModel, name, device, config=config)
        self.processor.target_size = side
        if device.type == "cpu":
            self.model.num_maskmem = CPU_MEMORIES
        self._state, self._index = self.processor.init_video_session(inference_device=device), 0
        self._state.video_height, self._state.video_width = mask.shape
        self.processor.add_inputs_to_inference_session(
            self._state, frame_idx=0, obj_ids=[1], input_masks=mask
        )
        self(first)

    @torch.no_grad()
    def __call__(self, pixels: Pixels) -> Mask:
        index, self._index = self._index, self._index + 1
        size = {"height": self.side, "width": self.side}
        inputs = self.processor(
            images=pixels, size=size, input_data_format="channels_last", return_tensors="pt"
        )
        with enough_memory():
            logits = self.model(
                self._state, frame_idx=index, frame=inputs.pixel_values.to(self.model.device)
            ).pred_masks
        # transformers keeps every frame and output, though the model looks back only this far.
        self._state.processed_frames.pop(index)
        forgotten = index - max(
            self.model.config.num_maskmem, self.model.config.max_object_pointers_in_encoder
        )
        self._state.output_dict_per_obj[0]["non_cond_frame_outputs"].pop(forgotten, None)
        self._state.frames_tracked_per_obj[0].pop(forgotten, None)
        return self.processor.post_process_masks([logits], [pixels.shape[:2]])[0][0, 0].cpu().numpy()
