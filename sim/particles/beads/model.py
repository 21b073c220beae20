"""A bead model's parts, put together from a world's weights."""

from collections.abc import Mapping, Sequence

from worldsim.recorders import WorldsimError
from worldsim.recorders.spec import Frame
from worldsim.sim.arrays import Array, as_complex, as_pairs
from worldsim.sim.controls import Effector
from worldsim.sim.description import Description
from worldsim.sim.particles.beads import cores
from worldsim.sim.particles.beads.decoder import FRINGE, Decoder, Look
from worldsim.sim.particles.beads.design import BeadDesign
from worldsim.sim.particles.beads.encoder import Encoder
from worldsim.sim.particles.beads.spine import Spine
from worldsim.sim.particles.beads.step import Step
from worldsim.sim.particles.flat import Stage
from worldsim.sim.particles.model import ParticleModel, pack


def encoder_weights(encoder: Encoder) -> dict[str, Array]:
    decoder = encoder.decoder
    looks = enumerate([decoder.look, *decoder.effector_looks])
    return {"decoder.background": decoder.stage.background} | {
        f"decoder.{i}": look.rings for i, look in looks
    }


def build_encoder(design: BeadDesign, effectors: Sequence[Effector], weights: Mapping[str, Array]) -> Encoder:
    look, *effector_looks = (Look(weights[f"decoder.{index}"]) for index in range(1 + len(effectors)))
    radii = [design.radius, *design.effector_radii]
    if any(k.reach > 2 * radius + FRINGE for k, radius in zip([look, *effector_looks], radii, strict=True)):
        raise ValueError("a look is far wider than its thing")
    stage = Stage(weights["decoder.background"], effectors, design.effector_radii)
    spine = Spine(design.particles, bool(design.link))
    return Encoder(Decoder(stage, spine, look, effector_looks), design.radius, design.link)


class BeadModel(ParticleModel[BeadDesign]):
    compiled = False  # its edges change from round to round

    def __init__(self, description: Description, design: BeadDesign, weights: Mapping[str, Array]) -> None:
        super().__init__(description, design, weights)
        self.encoder = build_encoder(design, description.effectors, weights)

    def _untrained(self) -> Step:
        return Step(self.description, self.design)

    def encode(self, frames: list[Frame], state: Array) -> tuple[Array, float]:
        beads, fit = self.encoder.encode(frames[0], state)
        if not fit and not self.design.link:
            found, count = len(cores.middles(self.encoder.cores(frames[0], state))), self.design.particles
            raise WorldsimError(
                f"This world cannot start from that picture: it shows {found} of the world's {count} pieces."
            )
        return pack(as_pairs(beads), state, state), fit

    def decode(self, latent: Array) -> list[Frame]:
        beads = as_complex(latent[: self.state_at.start].reshape(-1, 2))
        return [self.encoder.decoder.decode(beads, latent[self.state_at])]

    def objects(self, frames: list[Frame], state: Array) -> Array:
        return self.encoder.decoder.stage.objects(frames[0][None], state[None])
