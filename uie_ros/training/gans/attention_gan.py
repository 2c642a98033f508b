"""The `attention_gan` recipe: underwater pictures against clear ones, with no pairs."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from uie_ros.metrics import entropy, uciqe, uiqm
from uie_ros.networks.gan import patch_critic
from uie_ros.training.core import losses
from uie_ros.training.gans.recipe import NARROW, GanRecipe, GanSettings

PATCHES = 6
PATCH = 32  # or half the side, if that is less
SSIM = (11, 0.02, 0.03)  # window, C1 and C2


@dataclass(frozen=True)
class AttentionSettings(GanSettings):
    attention: bool = True
    summary: bool = False
    # Weights of the losses.
    global_ssim: float = 5.0
    local_ssim: float = 3.0
    global_adversarial: float = 5.0
    local_adversarial: float = 3.0
    invention: float = 0.0
    magenta: float = 0.0


class AttentionRecipe(GanRecipe):
    network_name = "attention_gan"
    roles = ("underwater", "clear")
    shaping = ("width", "widest", "attention", "summary")
    settings: AttentionSettings
    paper = AttentionSettings(
        steps=23750, batch=16, learning_rate=1e-4, weight_decay=0.0, pool=256, fresh=16
    )
    defaults = replace(
        paper,
        **NARROW,
        steps=2000,
        critic_pace=0.6,
        averaging=0.3,
        summary=True,
        global_ssim=2.5,
        local_ssim=1.5,
        invention=120.0,
        magenta=100.0,
    )
    tuning = replace(defaults, steps=1000, learning_rate=3e-4)

    def new_critics(self, widths: list[int]) -> list[nn.Module]:
        whole, local = (patch_critic(3, some, 1, batch_norm=True) for some in (widths, widths[:-1]))
        return [whole, local.append(nn.Sigmoid())]

    def losses(self, source: Tensor, real: Tensor) -> dict[str, Tensor]:
        weights, result = self.settings, losses.clipped(self.generator(source))
        sources, results = patches(source, result)
        fooling, judging = losses.relativistic(self.critics[0], result, real)
        (reals,) = patches(real)
        fooling_locally, judging_locally = losses.least_squares(self.critics[1], results, reals)
        return {
            "global_ssim": weights.global_ssim * (1 - losses.window_ssim(result, source, *SSIM)),
            "local_ssim": weights.local_ssim * (1 - losses.window_ssim(results, sources, *SSIM)),
            "global_adversarial": weights.global_adversarial * fooling,
            "local_adversarial": weights.local_adversarial * fooling_locally,
            "invention": weights.invention * losses.invention(result, source),
            "magenta": weights.magenta * losses.magenta(result, source),
            "global_critic": judging,
            "local_critic": judging_locally,
        }

    def validate(self) -> dict[str, float]:
        return self.scored(self.unseen, {"uiqm": uiqm, "uciqe": uciqe, "entropy": entropy})


def patches(*pictures: Tensor) -> list[Tensor]:
    """Six random patches of each picture, at the same places in every batch given."""
    side = pictures[0].shape[2]
    size = min(PATCH, side // 2)
    corners = torch.randint(side - size + 1, (PATCHES, 2)).tolist()
    return [
        torch.cat([batch[:, :, top : top + size, left : left + size] for top, left in corners])
        for batch in pictures
    ]
