"""One implicit round: Newton's method finds the moves that agree with the messages that they cause."""

from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from worldsim.sim.particles.beads.design import BeadDesign
from worldsim.sim.particles.beads.graph import LINK, Edges, Graph

SETTLED = 0.006  # of the effectors' move: a pass that changes less ends its round
PASSES_A_READING = 4
FASTEST = 1.0  # radii in a round


class Constants(NamedTuple):
    """The weights in their own units, for a whole step."""

    knots: Tensor  # (kind, unit) in pixels
    gains: Tensor  # (kind, unit)
    rubs: Tensor  # (kind,) the message against sliding, over that along the edge
    drags: Tensor  # (node,)
    rate: Tensor  # (effector,) at which it means to close on its target
    speed: Tensor  # (effector,) the most that it means to go
    firmness: Tensor  # (effector,) how it holds to that, beside a bead's drag
    strength: Tensor  # (effector,) the message at which it gives way
    ahead: Tensor  # the share of a round's move at which directions are read

    def during(self, share: float) -> Self:
        """For that share of a step."""
        scaled = {name: getattr(self, name) * share for name in ("gains", "rate", "speed", "strength")}
        return self._replace(**scaled)


class Guess(NamedTuple):
    """What one pass leaves for the next."""

    moves: Tensor  # (batch, node)
    speaking: Tensor  # (edge, unit)
    messages: Tensor  # (edge,)


class View(NamedTuple):
    """The edges, as some moves would leave them."""

    effects: Tensor  # (edge, 3) complex: the moves of its nodes that lengthen it
    rows: Tensor  # (edge, 2, 6): those, and the ones that make it slide, as x and y
    turning: Tensor  # (edge,) radians for a pixel of slide
    short: Tensor  # (edge, unit) pixels below each knot
    slide: Tensor  # (edge,) pixels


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
        self._is_link, self._nodes = (kinds == LINK)[:, None], edges.nodes.flatten()
        self._softness = 1 / constants.firmness
        own = (2 * edges.nodes[..., None] + torch.arange(2)).flatten(1)
        self._cells = (side * own[:, :, None] + (own - side * edges.item[:, None])[:, None]).flatten()

    def settled(self, guess: Guess) -> Guess:
        """Only the last pass needs a gradient."""
        with torch.no_grad():
            stride = self._meant.abs()
            close_enough = SETTLED * (stride.amax(dim=1, keepdim=True) + 0.1)
            for number in range(self._design.passes):
                if not number % PASSES_A_READING:
                    view = self._view(guess.moves)
                if not number:
                    guess = guess._replace(speaking=guess.speaking | (view.short > -0.03))
                # Without some lag at first, an effector would meet a jam with unbounded strength.
                before = guess.moves
                guess, view = self._pass(guess, view, 0 if number else 0.15 * stride)
                if ((guess.moves - before).abs() < close_enough).all():
                    break
        if torch.is_grad_enabled():
            guess = self._pass(guess, self._view(guess.moves), 0)[0]
        return guess._replace(moves=at_most(guess.moves, FASTEST * self._design.radius))

    def _view(self, moves: Tensor) -> View:
        ahead = self._constants.ahead
        reading = self._graph.read(self._places + ahead * moves, self._edges)
        effects = reading.shares.conj() * reading.direction[:, None]
        slide = self._felt(moves, effects)
        short = self._knots - (reading.length + (1 - ahead) * slide.real)[:, None]
        rows = torch.view_as_real(torch.stack([effects, 1j * effects], dim=1).detach()).flatten(2)
        return View(effects, rows, (ahead / reading.length.clamp(min=1)).detach(), short, slide.imag)

    def _pass(self, guess: Guess, view: View, more_lag: Tensor | float) -> tuple[Guess, View]:
        constants, beads, meant = self._constants, self._design.particles, self._meant
        gains, pressing = self._gains * (guess.speaking | self._is_link), guess.messages.relu()
        rub = self._rubs * pressing / (view.slide.detach().abs() + 0.001)
        along, across = gains.sum(dim=1), rub + (pressing - guess.messages) * view.turning
        message = torch.complex((gains * view.short).sum(dim=1), -rub * view.slide)
        lag = ((meant - guess.moves).abs() + more_lag)[:, beads:].detach()
        hold = functional.pad(torch.hypot(self._softness, lag / constants.strength).reciprocal(), (beads, 0))
        own = hold + constants.drags

        def unmet(moves: Tensor, message: Tensor) -> Tensor:
            heard = (message[:, None] * view.effects).flatten()
            return (hold * meant - own * moves).flatten().index_add(0, self._nodes, heard)

        with torch.no_grad():
            factor = self._factor(own, torch.stack([along, across], dim=1), view.rows)
            change = _solved(factor, unmet(guess.moves, message))
        moves, (grown, slid) = guess.moves + change, torch.view_as_real(self._felt(change, view.effects)).T
        said = message.real - along * grown
        if torch.is_grad_enabled():  # solving again for what is left gives the gradient of the solution
            moves = moves + _solved(factor, unmet(moves, torch.complex(said, message.imag - across * slid)))
            said = said.detach()
        view = view._replace(short=view.short - grown[:, None], slide=view.slide + slid)
        return Guess(moves, view.short > 0, said), view

    def _felt(self, moves: Tensor, effects: Tensor) -> Tensor:
        """(edge,) how much it grows, plus i times how far its ends slide past each other."""
        felt: Tensor = torch.linalg.vecdot(effects, moves.take(self._edges.nodes))
        return felt

    def _factor(self, own: Tensor, slopes: Tensor, rows: Tensor) -> Tensor:
        """The Cholesky factor of how all that the nodes hear changes with their x and y."""
        matrix = torch.diag_embed(torch.stack([own, own], dim=2).flatten(1))
        matrix.view(-1).index_add_(0, self._cells, torch.bmm(rows.mT, slopes[..., None] * rows).flatten())
        factor: Tensor = torch.linalg.cholesky_ex(matrix).L
        return factor


def at_most(moves: Tensor, limit: Tensor | float) -> Tensor:
    return moves / (moves.abs() / limit).clamp(min=1)


def _solved(factor: Tensor, heard: Tensor) -> Tensor:
    solution = torch.cholesky_solve(torch.view_as_real(heard).reshape(len(factor), -1, 1), factor)
    return torch.view_as_complex(solution.reshape(len(factor), -1, 2).contiguous())
