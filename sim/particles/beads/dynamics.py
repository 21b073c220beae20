"""The next places of the beads and the effectors, from the present ones and the action.

Each kind of edge has a small network from its length to its message. As for rigid objects, a node moves by
the messages along its edges, in weight-shared rounds. But a round is implicit: it finds the moves that agree
with the messages at their own end, so that a push reaches through a whole heap or rope at once.
"""

from math import ceil, log

import torch
from torch import Tensor, nn
from torch.nn import functional

from worldsim.sim.particles.beads.design import BeadDesign
from worldsim.sim.particles.beads.graph import LINK, Graph
from worldsim.sim.particles.beads.rounds import Constants, Guess, Round, at_most

UNITS = 2  # for each kind: ReLUs of the length, which speak below their knots. A link's speak above too
NEAR = 1.2  # pixels from a knot, within which an edge is listened to
FEWEST_ROUNDS, STRIDE = 3, 0.3  # radii that an effector goes in a round
FINER = 2  # play may take this many times the rounds of training: the weights suit any number
DEEP = 0.5  # radii of overlap
MOST_GAIN = log(2e5)  # float32 cannot solve for more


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

    def constants(self) -> Constants:
        """Each weight is scaled so that a step of descent matters about equally to all."""
        rate, speed = self.first_drive * (self.drive[:2] / 4).exp()
        end = self.end_drag.exp() if self.design.link else torch.ones(1)
        return Constants(
            knots=self.first_knots + self.knots / 4,
            gains=(3 + 8 * self.gains).clamp(max=MOST_GAIN).exp(),
            rubs=(4 * self.rubs - 4).exp(),
            drags=torch.cat([end, torch.ones(self.design.particles - 2), end, (2 * self.drive[4]).exp()]),
            rate=rate,
            speed=speed,
            firmness=(5 + 4 * self.drive[2]).clamp(max=log(1e4)).exp(),
            strength=(6 + 2 * self.drive[3]).exp(),
            ahead=self.ahead.sigmoid(),
        )

    def forward(self, places: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """From (batch, node) and (batch, effector), all complex, to the places one step on.

        Also gives (batch, 2): the deepest overlaps at the end, with an effector and without.
        """
        places, overlaps = self._advance(places, targets, settling=False)
        if overlaps.max() > DEEP * self.design.radius:  # a bead was squeezed out in the very last round
            return self._advance(places, places[:, self.design.particles :], settling=True)
        return places, overlaps

    def _advance(self, places: Tensor, targets: Tensor, settling: bool) -> tuple[Tensor, Tensor]:
        graph, beads, left = self.graph, self.design.particles, 1.0
        whole, of_effectors = self.constants(), graph.nodes[:, 0] >= beads
        knots = whole.knots.detach()[graph.kinds]
        heard_from = knots.amax(dim=1).masked_fill(graph.kinds == LINK, torch.inf)[:, None] + NEAR
        messages = torch.zeros(len(knots), len(places))
        speaking = torch.zeros(*messages.shape, UNITS, dtype=torch.bool)
        moves = meant = torch.zeros_like(places)
        while left > 1e-3:
            way = targets - places[:, beads:]
            share = self._share(way, whole, left)
            constants, left = whole.during(share), left - share
            way = at_most(way * -(-constants.rate).expm1(), constants.speed)
            before, meant = meant, functional.pad(way, (beads, 0))
            with torch.no_grad():  # the guess is the last round's moves, at this round's pace
                stride = way.abs().amax(dim=1, keepdim=True)
                pace = stride / (before.abs().amax(dim=1, keepdim=True) + 1e-6)
                moves = meant + (moves - before) * pace.clamp(max=1.2)
                middle = places + moves / 2
                chosen = graph.at_least(middle) < heard_from + stride.T
            if not settling and not chosen[of_effectors].any():  # untouched beads stay exactly still
                places, moves = places + meant, meant.detach()
                continue
            edges = graph.edges(middle, chosen)
            which = edges.number, edges.item
            guess = Guess(moves, speaking[which], messages[which])
            guess = Round(graph, constants, self.design, places, meant, edges).settled(guess)
            speaking = torch.zeros_like(speaking).index_put_(which, guess.speaking)
            messages = torch.zeros_like(messages).index_put_(which, guess.messages)
            places, moves = places + guess.moves, guess.moves.detach()
        edges = graph.edges(places, chosen)
        overlaps = torch.zeros_like(messages).index_put_(
            (edges.number, edges.item),
            knots[edges.number].amin(dim=1) - graph.read(places, edges).length.detach(),
        )
        return places, torch.stack([overlaps[of_effectors].amax(0), overlaps[~of_effectors].amax(0)], dim=1)

    def _share(self, ways: Tensor, constants: Constants, left: float) -> float:
        """Of a step, for the next round: enough for the fastest effector to go one stride."""
        speed = float(torch.minimum(ways.abs() * constants.rate, constants.speed).detach().max())
        most = self.design.rounds * (1 if self.training else FINER)
        return left / ceil(left * min(max(speed / (STRIDE * self.design.radius), FEWEST_ROUNDS), most) - 1e-6)
