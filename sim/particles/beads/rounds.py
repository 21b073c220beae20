"""One implicit round: Newton's method finds the moves that agree with the messages that they cause."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from worldsim.sim.particles.beads.design import BeadDesign
from worldsim.sim.particles.beads.graph import LINK, Edges, Graph

SETTLED = 0.01  # of the effectors' move: a pass that changes less ends its round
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


class Round:
    def __init__(
        self,
        graph: Graph,
        constants: Constants,
        design: BeadDesign,
        places: Tensor,
        meant: Tensor,
        edges: Edges,
    ) -> None:
        """`meant` is how the nodes would move if they heard nothing."""
        self._graph, self._constants, self._design = graph, constants, design
        self._places, self._meant, self._edges = places, meant, edges
        kinds, side = graph.kinds[edges.number], 2 * graph.size
        self._knots, self._gains, self._rubs = (
            constants.knots[kinds],
            constants.gains[kinds],
            constants.rubs[kinds],
        )
        self._is_link = (kinds == LINK)[:, None]
        own = (2 * edges.nodes[..., None] + torch.arange(2)).flatten(1)
        self._cells = (side * own[:, :, None] + (own - side * edges.item[:, None])[:, None]).flatten()

    def settled(self, guess: Guess) -> Guess:
        """Only the last pass needs a gradient."""
        with torch.no_grad():
            close_enough = SETTLED * (self._meant.abs().amax(dim=1, keepdim=True) + 0.1)
            for number in range(self._design.passes):
                before, guess = guess, self._pass(guess, first=not number)
                if ((guess.moves - before.moves).abs() < close_enough).all():
                    break
        return self._pass(guess, first=False) if torch.is_grad_enabled() else guess

    def _pass(self, guess: Guess, first: bool) -> Guess:
        constants, beads, meant = self._constants, self._design.particles, self._meant
        reading = self._graph.read(self._places + constants.ahead * guess.moves, self._edges)
        effects = reading.shares.conj() * reading.direction[:, None]  # (edge, 3): the moves that lengthen it
        slide = self._felt(guess.moves, effects)
        short = self._knots - (reading.length + (1 - constants.ahead) * slide.real)[:, None]
        lag = (meant - guess.moves).abs()
        speaking = guess.speaking | self._is_link
        if first:  # without some lag, an effector would meet a jam with unbounded strength
            speaking, lag = speaking | (short > -0.03), lag + 0.15 * meant.abs()
        gains = self._gains * speaking
        rub = self._rubs * guess.messages.clamp(min=0) / (slide.imag.detach().abs() + 0.001)
        taut = guess.messages.clamp(max=0) * -constants.ahead / reading.length.clamp(min=1)
        message = torch.complex((gains * short).sum(dim=1), -rub * slide.imag)
        along, across = gains.sum(dim=1), rub + taut.detach()
        hold = torch.hypot(1 / constants.firmness, lag[:, beads:].detach() / constants.strength).reciprocal()
        hold = functional.pad(hold, (beads, 0))
        own = hold + constants.drags

        def unmet(moves: Tensor, message: Tensor) -> Tensor:
            heard = (message[:, None] * effects).flatten()
            return (hold * meant - own * moves).flatten().index_add(0, self._edges.nodes.flatten(), heard)

        with torch.no_grad():
            factor = self._factor(own, torch.stack([along, across], dim=1), effects)
            change = _solved(factor, unmet(guess.moves, message))
        moves, felt = guess.moves + change, self._felt(change, effects)
        message = message - torch.complex(along * felt.real, across * felt.imag)
        if torch.is_grad_enabled():  # solving again for what is left gives the gradient of the solution
            moves = moves + _solved(factor, unmet(moves, message))
        moves = at_most(moves, FASTEST * self._design.radius)
        return Guess(moves, short > felt.real[:, None], message.real.detach())

    def _felt(self, moves: Tensor, effects: Tensor) -> Tensor:
        """(edge,) how much it grows, plus i times how far its ends slide past each other."""
        felt: Tensor = torch.linalg.vecdot(effects, moves.flatten()[self._edges.nodes])
        return felt

    def _factor(self, own: Tensor, slopes: Tensor, effects: Tensor) -> Tensor:
        """The Cholesky factor of how all that the nodes hear changes with their x and y."""
        rows = torch.view_as_real(torch.stack([effects, 1j * effects], dim=1)).flatten(2)
        matrix = torch.diag_embed(own.repeat_interleave(2, dim=1))
        matrix.view(-1).index_add_(0, self._cells, (rows.mT @ (slopes[..., None] * rows)).flatten())
        factor: Tensor = torch.linalg.cholesky_ex(matrix).L
        return factor


def at_most(moves: Tensor, limit: Tensor | float) -> Tensor:
    return moves / (moves.abs() / limit).clamp(min=1)


def _solved(factor: Tensor, heard: Tensor) -> Tensor:
    solution = torch.cholesky_solve(torch.view_as_real(heard).reshape(len(factor), -1, 1), factor)
    return torch.view_as_complex(solution.reshape(len(factor), -1, 2).contiguous())
