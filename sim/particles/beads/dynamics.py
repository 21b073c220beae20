"""The next places of the beads and the effectors, from the present ones and the action.

Each kind of edge has a small network from its length to its message. As for rigid objects, a node moves by
the messages along its edges, in weight-shared rounds. But a round is implicit: it finds the moves that agree
with the messages at their own end, so that a push reaches through a whole heap or rope at once.
"""

from math import log
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.sim.particles.beads.design import BeadDesign
from worldsim.sim.particles.beads.graph import LINK, Edges, Graph, Reading

UNITS = 2  # for each kind: ReLUs of the length, which speak below their knots. A link's speak above too
NEAR = 1.5  # pixels from a knot, within which an edge is listened to
FEWEST_ROUNDS, STRIDE = 2, 0.35  # radii that an effector goes in a round
SETTLED = 0.03  # of the effectors' move: a pass that changes less ends its round
MOST_GAIN = log(2e5)  # float32 cannot solve for more
FASTEST = 1.0  # radii in a round


class Constants(NamedTuple):
    """The weights in their own units, for one round."""

    knots: Tensor  # (kind, unit) in pixels
    gains: Tensor  # (kind, unit)
    rubs: Tensor  # (kind,) the message against sliding, over that along the edge
    drags: Tensor  # (node,)
    pull: Tensor  # (effector,) the share of the way to its target that it means to go
    speed: Tensor  # (effector,) the most that it means to go
    firmness: Tensor  # (effector,) how it holds to that, beside a bead's drag
    strength: Tensor  # (effector,) the message at which it gives way
    ahead: Tensor  # the share of a round's move at which directions are read


class Guess(NamedTuple):
    """What one pass leaves for the next."""

    moves: Tensor  # (batch, node)
    speaking: Tensor  # (edge, unit)
    messages: Tensor  # (edge,)


class Dynamics(nn.Module):
    first_knots: Tensor
    first_drive: Tensor

    def __init__(self, design: BeadDesign, height: int, width: int) -> None:
        super().__init__()
        self.design, self.graph = design, Graph(design, height, width)
        kinds, effectors = self.graph.kind_count, len(design.effector_radii)
        # The play's statistics give these two, and descent the rest.
        self.register_buffer("first_knots", torch.zeros(kinds, UNITS))
        self.register_buffer("first_drive", torch.ones(2, effectors))
        self.knots, self.gains = (nn.Parameter(torch.zeros(kinds, UNITS)) for _ in range(2))
        self.rubs, self.drive = nn.Parameter(torch.zeros(kinds)), nn.Parameter(torch.zeros(5, effectors))
        self.end_drag, self.ahead = nn.Parameter(torch.zeros(1)), nn.Parameter(torch.zeros(()))

    def constants(self, rounds: int) -> Constants:
        """Each weight is scaled so that a step of descent matters about equally to all."""
        rate, speed = self.first_drive * (self.drive[:2] / 4).exp() / rounds
        end = self.end_drag.exp() if self.design.link else torch.ones(1)
        return Constants(
            knots=self.first_knots + self.knots / 4,
            gains=(3 + 8 * self.gains).clamp(max=MOST_GAIN).exp() / rounds,
            rubs=(4 * self.rubs - 4).exp(),
            drags=torch.cat([end, torch.ones(self.design.particles - 2), end, (2 * self.drive[4]).exp()]),
            pull=1 - (-rate).exp(),
            speed=speed,
            firmness=(5 + 4 * self.drive[2]).clamp(max=log(1e4)).exp(),
            strength=(6 + 2 * self.drive[3]).exp() / rounds,
            ahead=self.ahead.sigmoid(),
        )

    def forward(self, places: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """From (batch, node) and (batch, effector), all complex, to the places one step on.

        Also gives (batch, 2): the deepest overlaps in the last round, with an effector and without.
        """
        graph, beads, rounds = self.graph, self.design.particles, self._rounds(places, targets)
        constants = self.constants(rounds)
        every = graph.edges(torch.ones(len(graph.kinds), len(places), dtype=torch.bool))
        knots = constants.knots.detach()[graph.kinds][:, None]
        heard_from = knots.amax(dim=2).masked_fill(graph.kinds[:, None] == LINK, torch.inf) + NEAR
        lengths = graph.read(places.detach(), every).length.reshape(-1, len(places))
        speaking = knots - lengths[..., None] > -0.05
        messages, moves, meant = torch.zeros_like(lengths), torch.zeros_like(places), torch.zeros_like(places)
        for _ in range(rounds):
            way = (targets - places[:, beads:]) * constants.pull
            before, meant = meant, functional.pad(_at_most(way, constants.speed), (beads, 0))
            with torch.no_grad():  # the last round's moves, at this round's pace
                pace = meant.abs().sum(dim=1, keepdim=True) / (before.abs().sum(dim=1, keepdim=True) + 1e-6)
                moves = meant + (moves - before) * pace.clamp(max=1)
                lengths = graph.read(places + moves / 2, every).length.reshape(lengths.shape)
                edges = graph.edges(lengths < heard_from + meant.abs().amax(dim=1))
            which = edges.number, edges.item
            guess = Guess(moves, speaking[which], messages[which])
            guess = self._settled(places, meant, edges, guess, constants)
            speaking = torch.zeros_like(speaking).index_put_(which, guess.speaking)
            messages = torch.zeros_like(messages).index_put_(which, guess.messages)
            places, moves = places + guess.moves, guess.moves.detach()
        overlaps, is_effector = knots.amin(dim=2) - lengths, graph.nodes[:, 0] >= beads
        return places, torch.stack(
            [overlaps[which].amax(dim=0) for which in (is_effector, ~is_effector)], dim=1
        )

    def _rounds(self, places: Tensor, targets: Tensor) -> int:
        """Slow moves need fewer."""
        pace = float(((targets - places[:, self.design.particles :]).abs() * self.first_drive[0]).max())
        return min(FEWEST_ROUNDS + int(pace / (STRIDE * self.design.radius)), self.design.rounds)

    def _settled(
        self, places: Tensor, meant: Tensor, edges: Edges, guess: Guess, constants: Constants
    ) -> Guess:
        """Only the last pass of a round needs a gradient."""
        close_enough = SETTLED * (meant.detach().abs().amax(dim=1, keepdim=True) + 0.1)
        with torch.no_grad():
            for number in range(self.design.passes):
                before, guess = guess, self._pass(places, meant, edges, guess, constants, first=not number)
                if ((guess.moves - before.moves).abs() < close_enough).all():
                    break
        return self._pass(places, meant, edges, guess, constants, False) if torch.is_grad_enabled() else guess

    def _pass(
        self, places: Tensor, meant: Tensor, edges: Edges, guess: Guess, constants: Constants, first: bool
    ) -> Guess:
        """One Newton step on a round's moves."""
        kinds, beads = self.graph.kinds[edges.number], self.design.particles
        reading = self.graph.read(places + constants.ahead * guess.moves, edges)
        slide = _felt(guess.moves, edges, reading)
        short = constants.knots[kinds] - (reading.length + (1 - constants.ahead) * slide.real)[:, None]
        speaking = guess.speaking | (short > 0) if first else guess.speaking
        gains = constants.gains[kinds] * (speaking | (kinds == LINK)[:, None])
        rub = constants.rubs[kinds] * guess.messages.clamp(min=0) / (slide.imag.abs().detach() + 0.001)
        taut = (-guess.messages.clamp(max=0) * constants.ahead / reading.length.clamp(min=1)).detach()
        message = torch.complex((gains * short).sum(dim=1), -rub * slide.imag)
        along, across = gains.sum(dim=1), rub + taut
        # An effector is first taken to lag a little. If not, it would meet a jam with unbounded strength.
        lag = ((meant - guess.moves).abs() + 0.15 * first * meant.abs())[:, beads:].detach()
        hold = functional.pad((constants.firmness**-2 + (lag / constants.strength) ** 2).rsqrt(), (beads, 0))

        def unmet(change: Tensor, message: Tensor) -> Tensor:
            heard = ((message * reading.direction)[:, None] * reading.shares.conj()).flatten()
            own = hold * meant - (hold + constants.drags) * (guess.moves + change)
            return own.flatten().index_add(0, edges.nodes.flatten(), heard).reshape(own.shape)

        with torch.no_grad():
            factor = _factor(hold + constants.drags, along, across, edges, reading)
            change = _solved(factor, unmet(torch.zeros_like(places), message))
        felt = _felt(change, edges, reading)
        message = message - torch.complex(along * felt.real, across * felt.imag)
        if torch.is_grad_enabled():  # solving again for what is left gives the gradient of the solution
            change = change + _solved(factor, unmet(change, message))
        moves = _at_most(guess.moves + change, FASTEST * self.design.radius)
        return Guess(moves, short > felt.real[:, None], message.real.detach())


def _at_most(moves: Tensor, limit: Tensor | float) -> Tensor:
    return moves / (moves.abs() / limit).clamp(min=1)


def _felt(moves: Tensor, edges: Edges, reading: Reading) -> Tensor:
    """(edge,) how much it grows, plus i times how far its ends slide past each other."""
    return (moves.flatten()[edges.nodes] * reading.shares).sum(dim=1) * reading.direction.conj()


def _factor(hold: Tensor, along: Tensor, across: Tensor, edges: Edges, reading: Reading) -> Tensor:
    """The Cholesky factor of how all that the nodes hear changes with their x and y."""
    side, grows = 2 * hold.shape[1], reading.shares.conj() * reading.direction[:, None]
    rows = torch.view_as_real(
        torch.stack([grows * along.sqrt()[:, None], grows * (1j * across.sqrt())[:, None]], 1)
    )
    rows = rows.flatten(2)
    blocks = rows[:, 0, :, None] * rows[:, 0, None] + rows[:, 1, :, None] * rows[:, 1, None]
    own = (2 * edges.nodes[..., None] + torch.arange(2)).flatten(1)
    cells = side * own[:, :, None] + (own - side * edges.item[:, None])[:, None]
    matrix = torch.diag_embed(hold.repeat_interleave(2, dim=1))
    matrix.view(-1).index_add_(0, cells.flatten(), blocks.flatten())
    factor: Tensor = torch.linalg.cholesky_ex(matrix).L
    return factor


def _solved(factor: Tensor, heard: Tensor) -> Tensor:
    solution = torch.cholesky_solve(torch.view_as_real(heard).reshape(len(heard), -1, 1), factor)
    return torch.view_as_complex(solution.reshape(len(heard), -1, 2).contiguous())
