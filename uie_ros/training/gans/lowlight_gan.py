"""The `lowlight_gan` recipe: dark pictures against well-lit ones, with no pairs."""

from dataclasses import dataclass, replace

from torch import Tensor, nn

from uie_ros.camera.grid import Rgb
from uie_ros.metrics import entropy
from uie_ros.networks.gan import patch_critic, whole_critic
from uie_ros.training.core.losses import hinge, self_colour, total_variation
from uie_ros.training.gans.recipe import NARROW, GanRecipe, GanSettings

WELL_EXPOSED = (25, 245)  # grey levels


@dataclass(frozen=True)
class LowLightSettings(GanSettings):
    side: int = 128
    least_view: float = 0.32
    most_view: float = 0.8
    sadain: bool = True
    merge: bool = True
    # Weights of the losses.
    global_adversarial: float = 1.0
    local_adversarial: float = 1.0
    self_colour: float = 10.0
    colour_variation: float = 0.5  # within the self-colour loss
    total_variation: float = 1e-4


class LowLightRecipe(GanRecipe):
    network_name = "lowlight_gan"
    roles = ("dark", "clear")
    shaping = ("width", "widest", "side", "sadain", "merge")
    settings: LowLightSettings
    paper = LowLightSettings(
        steps=5700, batch=48, learning_rate=1e-4, weight_decay=0.0, pool=768, fresh=48
    )
    defaults = replace(
        replace(paper, **NARROW),
        side=64,
        widest=64,
        batch=8,
        learning_rate=5e-4,
        steps=2500,
        critic_pace=2.0,
        self_colour=3.0,
    )
    tuning = replace(defaults, steps=1000, learning_rate=2e-4)

    def new_critics(self, widths: list[int]) -> list[nn.Module]:
        return [whole_critic(widths, self.settings.side), patch_critic(3, widths, 1)]

    def losses(self, source: Tensor, real: Tensor) -> dict[str, Tensor]:
        weights, result = self.settings, self.generator(source)
        (fooling, judging), (fooling_locally, judging_locally) = (
            hinge(critic, 2 * result - 1, 2 * real - 1) for critic in self.critics
        )
        colour = self_colour(result, source, weights.colour_variation)
        return {
            "global_adversarial": weights.global_adversarial * fooling,
            "local_adversarial": weights.local_adversarial * fooling_locally,
            "self_colour": weights.self_colour * colour,
            "total_variation": weights.total_variation * total_variation(result),
            "global_critic": judging,
            "local_critic": judging_locally,
        }

    def validate(self) -> dict[str, float]:
        return self.scored(self.unseen, {"well_exposed": _well_exposed, "entropy": entropy})


def _well_exposed(frame: Rgb) -> float:
    """The share of pixels that are neither lost in shadow nor burnt."""
    grey = frame.mean(2)
    return float(((grey > WELL_EXPOSED[0]) & (grey < WELL_EXPOSED[1])).mean())
