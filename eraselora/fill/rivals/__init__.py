"""The paper's rivals, written from their descriptions. Each is a sampler on the frozen backbone."""

from eraselora.fill.brsa.sampling import Sampler
from eraselora.fill.rivals.attentive_eraser import AttentiveEraser
from eraselora.fill.rivals.design_edit import DesignEdit

SAMPLERS: dict[str, type[Sampler]] = {
    "eraselora": Sampler,
    "plain": Sampler,
    "attentive-eraser": AttentiveEraser,
    "design-edit": DesignEdit,
}
